paceline_test(parallel
  SOURCES engine_test.cpp formulas_test.cpp
  LIBRARIES paceline_parallel comparison)
