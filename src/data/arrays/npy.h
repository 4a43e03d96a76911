#pragma once

#include <filesystem>
#include <string_view>

#include "data/arrays/array.h"

namespace paceline {

/// No header is longer.
inline constexpr size_t kMaxNpyHeaderBytes = 65536;

struct NpyHeader {
  size_t header_bytes = 0;
  int64_t value_bytes = 0;
};

/// Gives an array that has its name the type and axes that the `start` of its file says. Throws
/// InputError.
NpyHeader read_npy_header(std::string_view start, Array& array);

/// Opens a plain or gzipped .npy file. Throws InputError.
Array open_npy(const std::filesystem::path& path);

}  // namespace paceline
