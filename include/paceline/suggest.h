/// @file
/// A recipe for given data.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "paceline/export.h"
#include "paceline/runtime.h"
#include "paceline/samples.h"

namespace paceline {

/// Whether labels are classes or numbers to predict.
enum class TaskKind { kAutomatic, kClassification, kRegression };

/// What is known of the recipe that is wanted.
struct SuggestOptions {
  /// Each is "data.KEY=VALUE", as in RecipeSource.
  std::vector<std::string> overrides{};
  /// By default the labels decide.
  TaskKind task = TaskKind::kAutomatic;
  /// Unless empty, a model to fine-tune, whose layers the recipe then has.
  std::filesystem::path init{};
  /// Its threads read the data.
  Compute compute{};
};

/// A recipe for `data`, as TOML with the reasons for its choices in comments. The same data gives
/// the same recipe on any machine. Throws InputError.
PACELINE_API std::string suggest_recipe(const std::string& data,
                                        const SuggestOptions& options = {});

/// The same for data in memory.
PACELINE_API std::string suggest_recipe(const Data& data, const SuggestOptions& options = {});

}  // namespace paceline
