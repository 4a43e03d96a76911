#pragma once

#include <filesystem>

#include "data/arrays/array.h"

namespace paceline {

/// Opens a matrix of floats (.bin), bytes (.bin8) or integers (.bin32). Throws InputError.
Array open_rudra(const std::filesystem::path& path);

/// Whether it is as long as its header says. The format has nothing else to be known by.
bool is_rudra_matrix(const std::filesystem::path& path);

}  // namespace paceline
