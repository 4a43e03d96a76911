paceline_library(report
  SOURCES metrics.cpp progress_display.cpp run_folder.cpp
  PUBLIC paceline_train)
