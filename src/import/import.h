#pragma once

#include <filesystem>
#include <string>

namespace paceline::importing {

/// The recipe for a Caffe solver or a Rudra .cfg, as TOML that is known to parse.
std::string write_recipe(const std::filesystem::path& file);

}  // namespace paceline::importing
