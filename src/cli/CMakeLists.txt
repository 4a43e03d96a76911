find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

# Each of these becomes a string literal.
foreach(name IN ITEMS manual.roff paceline.bash paceline.fish paceline.zsh)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS help/${name})
  file(READ help/${name} text)
  file(CONFIGURE OUTPUT ${name}.inc CONTENT "R\"help(@text@)help\"" @ONLY)
endforeach()

paceline_library(cli
  SOURCES bench.cpp completion.cpp eval.cpp export.cpp fetch.cpp import.cpp init.cpp inspect.cpp
    json.cpp local_workers.cpp manual.cpp offers.cpp predict.cpp signals.cpp text.cpp train.cpp
    verb.cpp
  PUBLIC paceline_api paceline_base
  PRIVATE nlohmann_json::nlohmann_json)
target_include_directories(paceline_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

add_executable(paceline main.cpp)
target_link_libraries(paceline PRIVATE paceline_cli CLI11::CLI11)
paceline_stand_alone(paceline)
set_target_properties(paceline PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# CLI11 takes far longer to optimise than to run.
target_compile_options(paceline PRIVATE -O0)
