paceline_library(graph
  SOURCES graph.cpp initialise.cpp memory_plan.cpp network.cpp phases.cpp recompute.cpp uses.cpp
  PUBLIC paceline_base paceline_recipe)
