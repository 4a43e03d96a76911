find_package(CURL REQUIRED)
find_package(LibArchive REQUIRED)
find_library(DEFLATE_LIBRARY deflate REQUIRED)
find_library(MD_LIBRARY md REQUIRED)

paceline_library(data
  SOURCES catalogue.cpp cifar.cpp download.cpp format.cpp gzip.cpp idx.cpp idx_names.cpp
    layout.cpp open.cpp preprocessing.cpp rows.cpp sampler.cpp transfer.cpp validation.cpp
  PUBLIC paceline_base paceline_recipe
  PRIVATE CURL::libcurl LibArchive::LibArchive ${DEFLATE_LIBRARY} ${MD_LIBRARY})

# Every training run sums all its samples before the first step, so that loop must vectorise.
set_source_files_properties(preprocessing.cpp PROPERTIES COMPILE_OPTIONS -O3)
