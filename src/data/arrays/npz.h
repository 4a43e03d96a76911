#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "data/arrays/array.h"

namespace paceline {

// Both throw InputError.

/// The keys of the arrays in a NumPy archive.
std::vector<std::string> npz_keys(const std::filesystem::path& path);

/// Unpacks one of them.
Array open_npz_array(const std::filesystem::path& path, const std::string& key);

}  // namespace paceline
