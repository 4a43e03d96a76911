find_package(spdlog REQUIRED)
find_library(DEFLATE_LIBRARY deflate REQUIRED)
find_library(MD_LIBRARY md REQUIRED)
find_library(UTF8PROC_LIBRARY utf8proc REQUIRED)

paceline_library(base
  SOURCES buffer.cpp checksum.cpp duration.cpp files.cpp log.cpp machine.cpp meter.cpp tasks.cpp
    team.cpp text.cpp unicode.cpp wording.cpp
  PUBLIC fmt::fmt Threads::Threads
  PRIVATE spdlog::spdlog ${DEFLATE_LIBRARY} ${MD_LIBRARY} ${UTF8PROC_LIBRARY})
