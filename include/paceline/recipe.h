#pragma once

#include <string>
#include <vector>

namespace paceline {

/// Names a recipe, and what to change in it.
struct RecipeSource {
  /// A TOML file or, where no file has this name, a built-in recipe.
  std::string file_or_name;
  /// Each is "KEY=VALUE", with a dotted key and a TOML value. Later ones win.
  std::vector<std::string> overrides;
  /// Unless empty, it replaces `data.source`: a path, or the name of a data set.
  std::string data;
};

/// In alphabetical order.
std::vector<std::string> builtin_recipes();

}  // namespace paceline
