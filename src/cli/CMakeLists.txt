find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

paceline_library(cli
  SOURCES bench.cpp eval.cpp export.cpp fetch.cpp import.cpp init.cpp inspect.cpp json.cpp
    local_workers.cpp predict.cpp signals.cpp text.cpp train.cpp verb.cpp
  PUBLIC paceline_api paceline_base
  PRIVATE nlohmann_json::nlohmann_json)

add_executable(paceline main.cpp)
target_link_libraries(paceline PRIVATE paceline_cli CLI11::CLI11)
set_target_properties(paceline PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# CLI11 takes far longer to optimise than to run.
target_compile_options(paceline PRIVATE -O0)
