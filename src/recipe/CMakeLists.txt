paceline_library(recipe
  SOURCES names.cpp
  PUBLIC paceline_base)
