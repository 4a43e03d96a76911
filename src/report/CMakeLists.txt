paceline_library(report
  SOURCES checkpoints.cpp confusion_text.cpp metrics.cpp progress_display.cpp run_folder.cpp
  PUBLIC paceline_train)
