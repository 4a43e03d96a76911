find_package(nlohmann_json REQUIRED)

paceline_schema(onnx)
paceline_library(model
  SOURCES
    inference.cpp model_file.cpp onnx_export.cpp onnx_graph.cpp preprocessing_json.cpp
    safetensors.cpp starting_weights.cpp
  PUBLIC paceline_data paceline_graph paceline_learner
  PRIVATE paceline_onnx_schema paceline_recipe nlohmann_json::nlohmann_json)
