find_package(rapidcheck REQUIRED)
find_package(LibArchive REQUIRED)

paceline_test(data
  SOURCES download_test.cpp formats_test.cpp selection_test.cpp
  LIBRARIES paceline_data rapidcheck LibArchive::LibArchive)
