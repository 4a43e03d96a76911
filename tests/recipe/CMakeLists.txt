find_package(rapidcheck REQUIRED)

paceline_test(recipe SOURCES recipe_test.cpp LIBRARIES paceline_recipe rapidcheck)
