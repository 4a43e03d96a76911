find_path(HIGHWAY_INCLUDE_DIR hwy/highway.h REQUIRED)

paceline_library(cpu
  SOURCES
    executor.cpp filters.cpp layout.cpp learner.cpp methods.cpp plan.cpp stage.cpp storage.cpp
    target.cpp
    kernels/kernels.cpp
    ops/batch_norm.cpp ops/conv.cpp ops/conv_backward.cpp ops/conv_geometry.cpp
    ops/dense_gradient.cpp ops/direct_forward.cpp ops/elementwise.cpp ops/input.cpp
    ops/narrow_dense.cpp ops/output.cpp ops/pairs.cpp ops/pool.cpp ops/sparse_gradient.cpp
    ops/wide_dense.cpp ops/wide_dense_backward.cpp ops/wide_dense_forward.cpp
    ops/winner_gradient.cpp ops/winograd.cpp ops/winograd_filters.cpp ops/winograd_grid.cpp
  PUBLIC paceline_graph paceline_learner)
# The kernels need only Highway's headers.
target_include_directories(paceline_cpu SYSTEM PRIVATE ${HIGHWAY_INCLUDE_DIR})

set(kernel_options -fno-math-errno -ffp-contract=fast)
if(PACELINE_SANITIZE)
  # These checks would keep every tile of sums out of the registers, and take minutes to compile.
  list(APPEND kernel_options -fno-sanitize=undefined -fno-sanitize-address-use-after-scope)
else()
  list(APPEND kernel_options -O3)
endif()
set(PACELINE_KERNEL_OPTIONS ${kernel_options} PARENT_SCOPE)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # The oldest target needs vectors and a byte shuffle, which every x86 since 2011 has.
  list(APPEND kernel_options -mssse3)
  set(kernel_targets "HWY_DISABLED_TARGETS=(HWY_SSE4|HWY_AVX3_DL)")
else()
  set(kernel_targets HWY_COMPILE_ONLY_STATIC)
endif()
set_source_files_properties(kernels/kernels.cpp PROPERTIES
  COMPILE_OPTIONS "${kernel_options}" COMPILE_DEFINITIONS "${kernel_targets}")
