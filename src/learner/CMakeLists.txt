paceline_library(learner SOURCES learner.cpp PUBLIC paceline_optim)
