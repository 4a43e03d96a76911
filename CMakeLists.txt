cmake_minimum_required(VERSION 4.4)
project(paceline VERSION 0.1.0 LANGUAGES CXX
  DESCRIPTION "Trains small and mid-size neural nets, fast")

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "Paceline needs GCC 16, but ${CMAKE_CXX_COMPILER} is "
    "${CMAKE_CXX_COMPILER_VERSION}. See docs/install.md")
endif()

option(PACELINE_TESTS "Build the tests" OFF)
option(PACELINE_PYTHON "Build the Python package" OFF)
option(PACELINE_MPI "Build the MPI module, if an MPI is found" ON)
set(PACELINE_CUDA AUTO CACHE STRING "Build the CUDA module: ON, OFF, or AUTO where CUDA is found")
option(PACELINE_SANITIZE "Build with AddressSanitizer and UBSan" OFF)

include(GNUInstallDirs)
include(cmake/Settings.cmake)
include(cmake/Targets.cmake)

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)

# A folder may use only the folders before it.
set(PACELINE_FOLDERS
  base recipe data graph optim learner cpu comm cuda parallel model advice import train report api
  cli)
foreach(folder IN LISTS PACELINE_FOLDERS)
  add_subdirectory(src/${folder})
endforeach()

add_subdirectory(bench/library)
if(PACELINE_PYTHON)
  add_subdirectory(python)
endif()
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Install.cmake)
endif()

if(PACELINE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
