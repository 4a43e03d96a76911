paceline_test(report SOURCES report_test.cpp LIBRARIES paceline_report)
