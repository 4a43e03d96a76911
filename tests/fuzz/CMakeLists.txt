add_library(fuzz_targets OBJECT targets.cpp)
target_link_libraries(fuzz_targets PUBLIC paceline_model test_support)
target_compile_options(fuzz_targets PRIVATE -O0)
paceline_test(fuzz SOURCES fuzz_test.cpp LIBRARIES fuzz_targets)

# It links only with Clang, and is built by scripts/fuzz.
add_executable(fuzzer EXCLUDE_FROM_ALL fuzzer.cpp)
target_link_libraries(fuzzer PRIVATE fuzz_targets -fsanitize=fuzzer)
