paceline_test(optim SOURCES optim_test.cpp LIBRARIES paceline_optim reference)
