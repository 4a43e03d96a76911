paceline_library(parallel
  SOURCES allreduce.cpp block_momentum.cpp elastic.cpp ensemble.cpp one_bit.cpp parameter_server.cpp
    pipeline.cpp strategy.cpp
  PUBLIC paceline_comm paceline_learner paceline_recipe)

# These go over all weights in each step or round, so their loops must vectorise.
set_source_files_properties(block_momentum.cpp elastic.cpp one_bit.cpp parameter_server.cpp pipeline.cpp
  PROPERTIES COMPILE_OPTIONS -O3)
