add_library(reference STATIC
  arrays.cpp describe.cpp layers.cpp layout.cpp optimizer.cpp random_case.cpp random_layers.cpp
  trainer.cpp)
target_include_directories(reference PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(reference PUBLIC paceline_base)
# Without contraction, a seed gives the same case on every processor.
target_compile_options(reference PRIVATE -O2 -ffp-contract=off)

add_library(comparison STATIC comparison.cpp)
target_link_libraries(comparison PUBLIC paceline_cpu reference)

find_package(nlohmann_json REQUIRED)

paceline_test(reference
  SOURCES golden_test.cpp random_case_test.cpp trainer_test.cpp
  LIBRARIES reference nlohmann_json::nlohmann_json)
