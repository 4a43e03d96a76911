paceline_test(base
  SOURCES machine_test.cpp random_test.cpp storage_test.cpp team_test.cpp text_test.cpp)
