add_library(emulated_kernels STATIC emulated_kernels.cpp)
target_link_libraries(emulated_kernels PRIVATE test_support)
target_compile_options(emulated_kernels PRIVATE -O1 -fno-sanitize=all)

paceline_test(cpu
  SOURCES augment_test.cpp large_paths_test.cpp learner_test.cpp paths.cpp
    random_architecture_test.cpp
  LIBRARIES comparison emulated_kernels)
