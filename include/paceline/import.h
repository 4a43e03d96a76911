/// @file
/// Caffe's and Rudra's files as recipes.
#pragma once

#include <filesystem>
#include <string>

#include "paceline/export.h"

namespace paceline {

/// The recipe, as TOML, for a Caffe solver with its net or a Rudra .cfg with its .cnn. Comments say
/// what was converted or left to flags. Throws InputError, also for mathematics that has no
/// counterpart.
PACELINE_API std::string import_recipe(const std::filesystem::path& file);

}  // namespace paceline
