# Compiler settings for every target.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

# conda's compiler goes with conda's libraries, but CMake would look for headers in /usr first.
set(conda "$ENV{CONDA_PREFIX}")
if(conda)
  cmake_path(IS_PREFIX conda ${CMAKE_CXX_COMPILER} compiler_is_condas)
endif()
if(compiler_is_condas)
  list(APPEND CMAKE_PREFIX_PATH ${conda})
endif()

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
# An installed copy goes on finding a cluster's MPI, or conda's libraries.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

# Only the kernels gain from -O3, and they ask for it themselves.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
add_compile_options(
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-Wno-missing-field-initializers>")

if(PACELINE_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1")
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  set(PACELINE_CUDA OFF)  # compute-sanitizer does this job for the module.
  add_link_options(-fsanitize=address,undefined)
endif()
