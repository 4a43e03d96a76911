paceline_test(api SOURCES api_test.cpp LIBRARIES paceline_api)
