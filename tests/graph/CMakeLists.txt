paceline_test(graph SOURCES graph_test.cpp LIBRARIES paceline_graph)
