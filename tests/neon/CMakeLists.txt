# The CPU back end and its tests alone, for `scripts/test --neon`. They are built from sources and
# headers only, so that no Arm build of any library is needed. Debian's cross compiler is older than
# the project's, so these sources keep to what it has.
cmake_minimum_required(VERSION 4.4)
project(paceline_neon LANGUAGES C CXX)

cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../..)
include(${root}/cmake/Settings.cmake)
add_subdirectory(/usr/src/googletest googletest EXCLUDE_FROM_ALL)

set(patterns
  src/base/buffer src/base/machine src/base/team src/base/text src/base/wording src/recipe/names
  src/cpu/* src/cpu/*/* src/graph/* src/learner/* src/optim/* tests/cpu/* tests/reference/*)
list(TRANSFORM patterns REPLACE "(.+)" "${root}/\\1.cpp")
file(GLOB sources CONFIGURE_DEPENDS ${patterns})
list(FILTER sources EXCLUDE REGEX "(reference/.*|augment)_test|learner/custom")

add_executable(cpu_test ${sources})
target_include_directories(cpu_test PRIVATE ${root}/include ${root}/src ${root}/tests)
target_compile_definitions(cpu_test PRIVATE FMT_HEADER_ONLY HWY_COMPILE_ONLY_STATIC)
target_link_libraries(cpu_test PRIVATE gmock_main -static)

set(tests ${sources})
list(FILTER tests INCLUDE REGEX "_test")
set_source_files_properties(${tests} PROPERTIES COMPILE_OPTIONS -O0)
set(reference ${sources})
list(FILTER reference INCLUDE REGEX "tests/reference")
set_source_files_properties(${reference} PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
set_source_files_properties(${root}/src/cpu/kernels/kernels.cpp PROPERTIES
  COMPILE_OPTIONS "-O3;-fno-math-errno;-ffp-contract=fast")
