paceline_test(train SOURCES train_test.cpp LIBRARIES paceline_train)
