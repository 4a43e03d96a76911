#pragma once

#include <filesystem>

#include "data/arrays/array.h"

namespace paceline {

/// Opens a plain or gzipped IDX file of any element type. Throws InputError.
Array open_idx(const std::filesystem::path& path);

}  // namespace paceline
