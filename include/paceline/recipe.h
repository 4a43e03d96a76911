/// @file
/// Naming a recipe.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "paceline/export.h"

namespace paceline {

/// Names a recipe, and what to change in it.
struct RecipeSource {
  /// A TOML file or, where no file has this name, a built-in recipe.
  std::string file_or_name{};
  /// Each is "KEY=VALUE", with a dotted key and a TOML value. Later ones win.
  std::vector<std::string> overrides{};
  /// Unless empty, it replaces `data.source`: a path, or the name of a data set.
  std::string data{};
  /// Unless empty, the recipe itself, as TOML. `file_or_name` then only names it, in messages and
  /// run folders.
  std::string text{};
};

/// In alphabetical order.
PACELINE_API std::vector<std::string> builtin_recipes();

/// Each key that an override may name, such as "train.epochs", with its meaning in a few words. A
/// layer's keys have an N for its index: "model.layers.N.filters".
PACELINE_API std::map<std::string, std::string> recipe_key_meanings();

}  // namespace paceline
