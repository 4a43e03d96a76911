find_package(nlohmann_json REQUIRED)

paceline_test(cli
  SOURCES commands_test.cpp program.cpp stopping_test.cpp text_test.cpp workers_test.cpp
  LIBRARIES paceline_cli nlohmann_json::nlohmann_json)
set_source_files_properties(program.cpp workers_test.cpp
  PROPERTIES COMPILE_DEFINITIONS PACELINE_PROGRAM="$<TARGET_FILE:paceline>")
add_dependencies(cli_test paceline)
