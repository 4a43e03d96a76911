find_package(nlohmann_json REQUIRED)

paceline_library(train
  SOURCES checkpoint.cpp divergence.cpp loop.cpp pace.cpp provenance.cpp steering.cpp
    stepper.cpp validation.cpp
  PUBLIC paceline_model paceline_parallel
  PRIVATE nlohmann_json::nlohmann_json)
