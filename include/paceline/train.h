#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "paceline/evaluation.h"
#include "paceline/progress.h"
#include "paceline/recipe.h"
#include "paceline/runtime.h"

namespace paceline {

struct TrainOptions {
  /// The run folder, which must not hold a run yet. By default a new one, runs/NAME-N.
  std::filesystem::path out;
  /// Starting weights: a model file, a run folder, or a state dict saved as safetensors.
  std::filesystem::path init;
  Compute compute;
  /// On standard error: a bar if that is a terminal, otherwise plain lines.
  bool show_progress = false;
  /// Called on the caller's thread. An exception from it ends the run, and no model is saved.
  std::function<void(const Progress&)> on_progress;
};

struct TrainResult {
  /// Holds model.safetensors, recipe.toml and metrics.jsonl.
  std::filesystem::path run_dir;
  std::vector<std::string> classes;
  int64_t steps = 0;
  /// Summed over all steps.
  int64_t samples = 0;
  /// Without loading, validating, saving and testing.
  double train_seconds = 0;
  /// The mean over the samples of the last epoch, or of the part that ran. None without a step.
  std::optional<double> train_loss;
  /// The limit that ended the run: "epochs" or "steps".
  std::string stop_reason;
  /// With a validation split, the model that did best on it is the one saved and tested.
  std::optional<Evaluation> validation;
  /// The step after which the saved model was taken.
  int64_t best_step = 0;
  std::optional<Evaluation> test;
};

/// Trains a recipe and saves the model. Throws InputError before the first step if the recipe, the
/// data or an option is wrong, and RunError if training diverges or a file cannot be written.
TrainResult train(const RecipeSource& recipe, const TrainOptions& options = {});

}  // namespace paceline
