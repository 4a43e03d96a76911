/// @file
/// Data sets that are known by name.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "paceline/export.h"

namespace paceline {

/// The data sets that are known by name.
PACELINE_API std::vector<std::string> named_data_sets();

/// The folder that holds a named data set, which is downloaded if it is found nowhere. Throws
/// InputError for an unknown name, and RunError if no mirror delivers.
PACELINE_API std::filesystem::path fetch(const std::string& name);

}  // namespace paceline
