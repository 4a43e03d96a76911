paceline_test(advice SOURCES advice_test.cpp LIBRARIES paceline_advice)
