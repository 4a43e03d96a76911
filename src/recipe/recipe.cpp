#include "recipe/recipe.h"

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <system_error>

#include "base/error.h"
#include "base/wording.h"
#include "recipe/finish.h"
#include "recipe/keys.h"
#include "recipe/overrides.h"
#include "recipe/read.h"
#include "recipe/value.h"

namespace paceline {
namespace {

namespace fs = std::filesystem;

struct BuiltinRecipe {
  std::string_view name;
  std::string_view toml;
};

constexpr BuiltinRecipe kBuiltinRecipes[] = {
#include "builtin_recipes.inc"
};

/// As a stream, so that a pipe works too. Stops once the text is too long to be a recipe.
std::string read_text(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  char chunk[4096];
  while (file && text.size() <= kMaxRecipeBytes) {
    text.append(chunk, file.read(chunk, sizeof chunk).gcount());
  }
  if (!file && !file.eof()) {
    reject("cannot read {}: {}", without_controls(path), std::generic_category().message(errno));
  }
  return text;
}

}  // namespace

Recipe load_recipe(const std::string& path_or_name, const Overrides& overrides, Layers layers) {
  const std::string shown = without_controls(path_or_name);
  std::error_code unreadable;
  const fs::file_type type = fs::status(path_or_name, unreadable).type();
  if (type != fs::file_type::not_found && type != fs::file_type::directory) {
    return {fs::path(path_or_name).stem(),
            parse_recipe(read_text(path_or_name), shown, overrides, layers)};
  }
  for (const BuiltinRecipe& builtin : kBuiltinRecipes) {
    if (builtin.name == path_or_name) {
      return {path_or_name, parse_recipe(builtin.toml, "built-in " + shown, overrides, layers)};
    }
  }
  reject("{} is {}; the built-in recipes are {}", shown,
         type == fs::file_type::directory ? "a folder, not a recipe"
                                          : "neither a file nor a built-in recipe",
         joined(builtin_recipe_names()));
}

Settings parse_recipe(std::string_view toml, const std::string& origin, const Overrides& overrides,
                      Layers layers) {
  Value written = parse_toml(toml, origin);
  for (const std::string& assignment : overrides) apply_override(written, assignment);
  Settings settings;
  read_table(table_of(settings), written);
  if (layers != Layers::kEither) require_layers(written, layers == Layers::kRequired);
  return settings;
}

DataSettings parse_data_settings(const std::string& source, const Overrides& overrides) {
  for (const std::string& change : overrides) {
    if (!change.starts_with("data."))
      reject("--set {}: without a recipe, only keys of [data] can be set", excerpt(change));
  }
  DataSettings data = parse_recipe("", "", overrides, Layers::kEither).data;
  data.source = source;
  return data;
}

ModelSettings parse_model(std::string_view toml, const std::string& origin) {
  ModelSettings model;
  read_table(table_of(model), parse_toml(toml, origin));
  return model;
}

std::vector<std::string> builtin_recipe_names() {
  std::vector<std::string> names;
  names.reserve(std::size(kBuiltinRecipes));
  for (const BuiltinRecipe& builtin : kBuiltinRecipes) names.emplace_back(builtin.name);
  return names;
}

}  // namespace paceline
