paceline_library(comm
  SOURCES communicator.cpp launcher.cpp simulation.cpp
  PUBLIC paceline_base)

# MPI lives in a module that is loaded only under a launcher, so other runs do not wait for its
# libraries to load, nor need them.
if(PACELINE_MPI)
  enable_language(C)
  find_package(MPI COMPONENTS C)
endif()
if(PACELINE_MPI AND MPI_FOUND)
  add_library(paceline_mpi MODULE mpi/mpi_communicator.cpp mpi/watchdog.cpp mpi/world.cpp)
  target_link_libraries(paceline_mpi PRIVATE paceline_base MPI::MPI_C)
  target_compile_definitions(paceline_mpi PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  paceline_stand_alone(paceline_mpi)
  set_target_properties(paceline_mpi PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  add_dependencies(paceline_comm paceline_mpi)
  set(launcher ${MPIEXEC_EXECUTABLE})
endif()
set_source_files_properties(launcher.cpp
  PROPERTIES COMPILE_DEFINITIONS PACELINE_MPIEXEC="${launcher}")
set_source_files_properties(simulation.cpp PROPERTIES COMPILE_OPTIONS -O3)
