# cmake -S . -B build -DCMAKE_PREFIX_PATH=WHERE-PACELINE-IS-INSTALLED && cmake --build build
cmake_minimum_required(VERSION 4.4)
project(paceline_examples LANGUAGES CXX)

find_package(paceline 0.1 REQUIRED)
find_package(Threads REQUIRED)

foreach(example IN ITEMS train_from_memory predict_from_threads own_learner)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE paceline::paceline Threads::Threads)
endforeach()
