paceline_library(data
  SOURCES rows.cpp sampler.cpp
  PUBLIC paceline_base paceline_recipe)
