# The module, if all that it needs is found. Linking these libraries into the program would add
# their loading to every command.

find_package(CUDAToolkit 12 QUIET)
if(CUDAToolkit_FOUND)
  set(ENV{CUDACXX} ${CUDAToolkit_NVCC_EXECUTABLE})  # It is often not on the path.
  include(CheckLanguage)
  check_language(CUDA)
  cmake_path(GET CUDA_cublasLt_LIBRARY PARENT_PATH toolkit_libraries)
endif()
set(hints HINTS ${CUDAToolkit_INCLUDE_DIRS} ${toolkit_libraries})
find_path(CUDNN_INCLUDE_DIR cudnn_graph.h ${hints})
if(CUDNN_INCLUDE_DIR)
  file(STRINGS ${CUDNN_INCLUDE_DIR}/cudnn_graph.h cudnn_plans_ahead REGEX ENGINEHEUR_DEVICEPROP)
endif()
find_library(CUDNN_LIBRARY cudnn ${hints})
find_path(NCCL_INCLUDE_DIR nccl.h ${hints})
find_library(NCCL_LIBRARY nccl ${hints})

if(NOT CUDAToolkit_FOUND)
  set(missing "the CUDA toolkit, 12 or later,")
elseif(NOT CMAKE_CUDA_COMPILER)
  set(missing "an nvcc that works with this C++ compiler, or with one that CUDAHOSTCXX names,")
elseif(NOT cudnn_plans_ahead OR NOT CUDNN_LIBRARY)
  set(missing "cuDNN 9.8 or later")
elseif(NOT NCCL_INCLUDE_DIR OR NOT NCCL_LIBRARY)
  set(missing "NCCL")
endif()
if(missing)
  # So that the next configuration looks again.
  unset(CMAKE_CUDA_COMPILER CACHE)
  if(PACELINE_CUDA STREQUAL "ON")
    message(FATAL_ERROR "PACELINE_CUDA is ON, but ${missing} was not found")
  elseif(CUDAToolkit_FOUND)
    message(WARNING "Building without the CUDA back end, since ${missing} was not found")
  endif()
  return()
endif()

# Machine code for Ampere, which Ada runs too, and for Hopper; PTX for all that is newer.
set(CMAKE_CUDA_ARCHITECTURES "80-real;90" CACHE STRING "The cards to compile for")
enable_language(CUDA)
# nvcc may have an older host compiler, whose C++ library must not take the place of ours.
set(CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES)
set(CMAKE_CUDA_RUNTIME_LIBRARY None)  # It is linked below, by its whole path.
set(CMAKE_CUDA_STANDARD 20)  # The newest that nvcc 13.0 has.
set(CMAKE_CUDA_EXTENSIONS OFF)

add_library(paceline_nvidia STATIC
  blas.cpp calls.cpp collective.cpp conv_plans.cpp descriptor.cpp dnn.cpp)
target_include_directories(paceline_nvidia SYSTEM PUBLIC ${CUDNN_INCLUDE_DIR} ${NCCL_INCLUDE_DIR})
target_link_libraries(paceline_nvidia
  PUBLIC paceline_base CUDA::cudart_static CUDA::cublasLt ${CUDNN_LIBRARY} ${NCCL_LIBRARY})

add_library(paceline_cuda MODULE card.cpp kernels.cu)
target_link_libraries(paceline_cuda PRIVATE paceline_nvidia)
paceline_stand_alone(paceline_cuda)
# Kernels call constexpr functions of the standard library, and flush denormals as the CPU's do.
target_compile_options(paceline_cuda PRIVATE
  "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;--ftz=true;-lineinfo>")
set_target_properties(paceline_cuda PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} CUDA_VISIBILITY_PRESET hidden)
add_dependencies(paceline_card paceline_cuda)
