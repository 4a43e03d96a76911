find_package(spdlog REQUIRED)

paceline_library(base
  SOURCES buffer.cpp files.cpp log.cpp machine.cpp team.cpp text.cpp wording.cpp
  PUBLIC fmt::fmt Threads::Threads
  PRIVATE spdlog::spdlog)
