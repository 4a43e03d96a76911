paceline_library(graph
  SOURCES graph.cpp initialise.cpp memory_plan.cpp network.cpp phases.cpp
  PUBLIC paceline_base paceline_recipe)
