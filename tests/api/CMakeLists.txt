paceline_test(api
  SOURCES api_test.cpp memory_test.cpp resume_test.cpp
  LIBRARIES paceline_api paceline_model)
