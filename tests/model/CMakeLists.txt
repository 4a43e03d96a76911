paceline_test(model SOURCES model_test.cpp LIBRARIES paceline_model paceline_recipe)
