paceline_library(api
  SOURCES bench.cpp inspect.cpp model.cpp runtime.cpp setup.cpp train.cpp workplace.cpp
  PRIVATE paceline_cpu paceline_report)
set_source_files_properties(runtime.cpp
  PROPERTIES COMPILE_DEFINITIONS PACELINE_VERSION="${PROJECT_VERSION}")
