find_package(nlohmann_json REQUIRED)
find_library(ISAL_LIBRARY isal REQUIRED)

# The style sheet is compiled in, as a pattern for fmt.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/style.css)
file(READ page/style.css style)
string(REGEX REPLACE "([{}])" "\\1\\1" style "${style}")
file(CONFIGURE OUTPUT style.inc CONTENT "R\"css(@style@)css\"" @ONLY)

paceline_schema(events)
paceline_library(report
  SOURCES
    checkpoints.cpp confusion.cpp events.cpp metrics.cpp progress_display.cpp run_folder.cpp
    page/chart.cpp page/curves.cpp page/markup.cpp page/mistakes.cpp page/page.cpp page/scores.cpp
  PUBLIC paceline_train
  PRIVATE paceline_events_schema nlohmann_json::nlohmann_json ${ISAL_LIBRARY} resolv)
target_include_directories(paceline_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
