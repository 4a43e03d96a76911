#pragma once

#include <filesystem>
#include <string>

namespace paceline {

/// The recipe, as TOML, for a Caffe solver with its net or a Rudra .cfg with its .cnn. Comments say
/// what was converted or left to flags. Throws InputError, also for mathematics that has no
/// counterpart.
std::string import_recipe(const std::filesystem::path& file);

}  // namespace paceline
