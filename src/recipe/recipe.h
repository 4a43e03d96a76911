#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "recipe/settings.h"

namespace paceline {

/// Changes to a recipe, each "KEY=VALUE" as `--set` takes it. Later ones win.
using Overrides = std::vector<std::string>;

struct Recipe {
  /// The built-in name, or the file's name without its extension.
  std::string name;
  Settings settings;
};

/// Whether a recipe must have layers. That of a CustomLearner must not.
enum class Layers { kRequired, kForbidden, kEither };

// Whatever is wrong in a recipe throws InputError, which says where it was written.

/// Reads a TOML file or, where no file has that name, a built-in recipe.
Recipe load_recipe(const std::string& path_or_name, const Overrides& overrides = {},
                   Layers layers = Layers::kRequired);

/// `origin` stands for the file's name in messages. If it is empty, they name no lines.
Settings parse_recipe(std::string_view toml, const std::string& origin,
                      const Overrides& overrides = {}, Layers layers = Layers::kRequired);

/// For a command that has data but no recipe. The overrides may only be of `[data]`.
DataSettings parse_data_settings(const std::string& source, const Overrides& overrides);

/// TOML with every default written out, which parses back to the same settings.
std::string print_recipe(const Settings& settings);

/// The same without the keys that have their defaults. `comment_on("train.epochs")` gives any
/// whole lines to go above that key, which is then written in any case.
std::string print_brief_recipe(const Settings& settings,
                               const std::function<std::string(const std::string&)>& comment_on);

/// The keys of `[model]` alone, without that heading, as a model file keeps them.
ModelSettings parse_model(std::string_view toml, const std::string& origin);
std::string print_model(const ModelSettings& model);

/// One layer as an inline table on one line, such as `{ type = "dropout", rate = 0.5 }`.
std::string print_layer(const Layer& layer);

/// Each key that is set, such as "model.layers.0.filters", with its value as TOML.
std::map<std::string, std::string> recipe_values(const Settings& settings);

/// In alphabetical order.
std::vector<std::string> builtin_recipe_names();

struct KeyHelp {
  /// "train.epochs", or for a layer's key "model.layers.N.filters".
  std::string key;
  /// The layer or optimizer types that have it. Empty if all do.
  std::vector<std::string> types;
  /// What it takes, such as "an integer from 1 to 1000000".
  std::string accepts;
  std::string meaning;
};

/// Every key that a recipe may hold.
std::vector<KeyHelp> recipe_keys();

}  // namespace paceline
