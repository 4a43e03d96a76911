paceline_test(graph SOURCES graph_test.cpp initialise_test.cpp LIBRARIES paceline_graph paceline_recipe reference)
