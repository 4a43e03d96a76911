paceline_library(train SOURCES divergence.cpp loop.cpp pace.cpp stepper.cpp PUBLIC paceline_model)
