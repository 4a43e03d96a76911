#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "paceline/runtime.h"

namespace paceline {

enum class TaskKind { kAutomatic, kClassification, kRegression };

struct SuggestOptions {
  /// Each is "data.KEY=VALUE", as in RecipeSource.
  std::vector<std::string> overrides;
  TaskKind task = TaskKind::kAutomatic;
  /// Unless empty, a model to fine-tune, whose layers the recipe then has.
  std::filesystem::path init;
  Compute compute;
};

/// A recipe for `data`, as TOML with the reasons for its choices in comments. The same data gives
/// the same recipe on any machine. Throws InputError.
std::string suggest_recipe(const std::string& data, const SuggestOptions& options = {});

}  // namespace paceline
