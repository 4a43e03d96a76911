paceline_library(optim SOURCES optimizer.cpp schedule.cpp PUBLIC paceline_base)
