find_package(GTest REQUIRED)
include(GoogleTest)

add_library(test_support INTERFACE)
target_include_directories(test_support INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(test_support INTERFACE PACELINE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(test_support INTERFACE paceline_base GTest::gmock)

foreach(folder IN ITEMS reference ${PACELINE_FOLDERS} fuzz)
  add_subdirectory(${folder})
endforeach()
