# All but nvidia/ is plain C++, and is always built.
paceline_library(card
  SOURCES
    arena.cpp cards.cpp executor.cpp feed.cpp learner.cpp parameters.cpp peak.cpp queue.cpp
    self_check.cpp stage.cpp storage.cpp trainer.cpp
    ops/batch_norm.cpp ops/conv.cpp ops/ends.cpp ops/simple.cpp
  PUBLIC paceline_comm paceline_learner
  PRIVATE paceline_cpu)

if(PACELINE_CUDA)
  add_subdirectory(nvidia)
endif()
