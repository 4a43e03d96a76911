find_package(rapidcheck REQUIRED)

paceline_test(recipe
  SOURCES overrides_test.cpp printing_test.cpp recipe_test.cpp
  LIBRARIES paceline_recipe rapidcheck)
