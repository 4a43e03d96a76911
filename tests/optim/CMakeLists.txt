find_package(nlohmann_json REQUIRED)

paceline_test(optim
  SOURCES optim_test.cpp schedule_test.cpp
  LIBRARIES paceline_optim paceline_recipe reference nlohmann_json::nlohmann_json)
