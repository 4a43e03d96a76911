paceline_library(learner SOURCES learner.cpp pieces.cpp PUBLIC paceline_graph paceline_optim)
