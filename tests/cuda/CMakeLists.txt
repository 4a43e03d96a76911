add_library(host_card STATIC host_card.cpp host_work.cpp)
target_include_directories(host_card PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(host_card PUBLIC paceline_base)

paceline_test(cuda
  SOURCES kernels_test.cpp learner_test.cpp libraries_test.cpp like_cpu_test.cpp
    random_architecture_test.cpp self_check_test.cpp
  LIBRARIES comparison host_card paceline_card paceline_parallel)

# What NVIDIA's real libraries can tell without a card.
if(TARGET paceline_nvidia)
  paceline_test(nvidia
    SOURCES nvidia_test.cpp
    LIBRARIES comparison host_card paceline_card paceline_nvidia)
  # Where PACELINE_TEST_CARD=1 finds the module.
  file(CREATE_LINK ../../libpaceline_cuda.so ${CMAKE_CURRENT_BINARY_DIR}/libpaceline_cuda.so SYMBOLIC)
endif()

# For tests/system, which puts a copy of the program beside it.
add_library(stand_in MODULE stand_in.cpp)
target_link_libraries(stand_in PRIVATE host_card)
set_target_properties(stand_in PROPERTIES OUTPUT_NAME paceline_cuda LIBRARY_OUTPUT_DIRECTORY stand-in)
