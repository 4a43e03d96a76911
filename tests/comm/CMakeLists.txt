paceline_test(comm SOURCES simulation_test.cpp LIBRARIES paceline_comm)
