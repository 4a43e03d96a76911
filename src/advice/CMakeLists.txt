paceline_library(advice
  SOURCES advice.cpp columns.cpp draft.cpp image_plan.cpp symmetry.cpp table_plan.cpp
  PUBLIC paceline_model)
