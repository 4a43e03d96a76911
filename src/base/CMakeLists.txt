find_package(spdlog REQUIRED)
find_library(DEFLATE_LIBRARY deflate REQUIRED)
find_library(MD_LIBRARY md REQUIRED)
find_library(UTF8PROC_LIBRARY utf8proc REQUIRED)

paceline_library(base
  SOURCES buffer.cpp checksum.cpp duration.cpp files.cpp log.cpp machine.cpp meter.cpp modules.cpp
    tasks.cpp team.cpp text.cpp unicode.cpp wording.cpp
  PUBLIC fmt::fmt Threads::Threads
  PRIVATE spdlog::spdlog ${DEFLATE_LIBRARY} ${MD_LIBRARY} ${UTF8PROC_LIBRARY} ${CMAKE_DL_LIBS})

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_source_files_properties(modules.cpp
  PROPERTIES COMPILE_DEFINITIONS PACELINE_BIN_TO_LIB="${bin_to_lib}")
