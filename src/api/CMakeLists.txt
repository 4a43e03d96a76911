paceline_library(api
  SOURCES backend.cpp bench.cpp engine.cpp import.cpp inspect.cpp loaded_model.cpp model.cpp run.cpp
    runtime.cpp setup.cpp suggest.cpp train.cpp workplace.cpp
  PRIVATE paceline_advice paceline_card paceline_cpu paceline_import paceline_report)
set_source_files_properties(runtime.cpp
  PROPERTIES COMPILE_DEFINITIONS PACELINE_VERSION="${PROJECT_VERSION}")

# What other programs link. Our own program and Python's extension link the archives, which spares
# them finding and loading it.
add_library(libpaceline SHARED $<TARGET_OBJECTS:paceline_api>)
add_library(paceline::paceline ALIAS libpaceline)
target_link_libraries(libpaceline PRIVATE paceline_api)
target_link_options(libpaceline PRIVATE LINKER:--no-undefined)
target_compile_features(libpaceline INTERFACE cxx_std_23)
target_include_directories(libpaceline INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(libpaceline PROPERTIES
  OUTPUT_NAME paceline EXPORT_NAME paceline LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
