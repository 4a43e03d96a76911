find_package(nlohmann_json REQUIRED)

paceline_library(model
  SOURCES inference.cpp model_file.cpp safetensors.cpp
  PUBLIC paceline_data paceline_graph paceline_learner
  PRIVATE paceline_recipe nlohmann_json::nlohmann_json)
