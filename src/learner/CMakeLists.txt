paceline_library(learner
  SOURCES custom.cpp learner.cpp pieces.cpp
  PUBLIC paceline_graph paceline_optim
  PRIVATE paceline_data)
