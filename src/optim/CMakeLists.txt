paceline_library(optim SOURCES optimizer.cpp schedule.cpp PUBLIC paceline_base)

# A parameter server runs the update rules here, so they must vectorise.
set_source_files_properties(optimizer.cpp PROPERTIES COMPILE_OPTIONS "-O3;-fno-math-errno")
