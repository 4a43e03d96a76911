paceline_library(api
  SOURCES backend.cpp bench.cpp import.cpp inspect.cpp keys.cpp model.cpp run.cpp runtime.cpp
    setup.cpp suggest.cpp train.cpp workplace.cpp
  PRIVATE paceline_advice paceline_card paceline_cpu paceline_import paceline_report)
set_source_files_properties(runtime.cpp
  PROPERTIES COMPILE_DEFINITIONS PACELINE_VERSION="${PROJECT_VERSION}")
