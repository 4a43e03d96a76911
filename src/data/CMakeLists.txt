find_package(CURL REQUIRED)
find_package(JPEG REQUIRED)
find_package(LibArchive REQUIRED)
find_package(PNG REQUIRED)
find_library(DEFLATE_LIBRARY deflate REQUIRED)
find_library(EXIF_LIBRARY exif REQUIRED)

paceline_library(data
  SOURCES
    cache.cpp canonical.cpp class_weights.cpp format.cpp gzip.cpp holdout.cpp labels.cpp layout.cpp
    open.cpp part_names.cpp preprocessing.cpp rows.cpp sampler.cpp
    arrays/array.cpp arrays/array_labels.cpp arrays/array_samples.cpp arrays/array_sets.cpp
    arrays/borrowed.cpp arrays/cifar.cpp arrays/idx.cpp arrays/idx_names.cpp arrays/npy.cpp
    arrays/npz.cpp arrays/number_type.cpp arrays/rudra.cpp
    images/codecs.cpp images/image_files.cpp images/image_folders.cpp images/image_splits.cpp
    images/ink.cpp images/jpeg.cpp images/picture.cpp images/png.cpp
    named/catalogue.cpp named/download.cpp named/transfer.cpp
    tables/cells.cpp tables/columns.cpp tables/decimal_marks.cpp tables/features.cpp
    tables/header.cpp tables/numbers.cpp tables/records.cpp tables/table.cpp tables/table_file.cpp
  PUBLIC paceline_base paceline_recipe
  PRIVATE CURL::libcurl JPEG::JPEG LibArchive::LibArchive PNG::PNG ${DEFLATE_LIBRARY} ${EXIF_LIBRARY})

# These go over all the values before the first step, so their loops must vectorise.
set_source_files_properties(
  canonical.cpp images/picture.cpp preprocessing.cpp tables/cells.cpp tables/features.cpp
  PROPERTIES COMPILE_OPTIONS -O3)
