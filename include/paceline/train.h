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
#include "paceline/stop_reason.h"

namespace paceline {

struct TrainOptions {
  /// The run folder. By default a new one, runs/NAME-N.
  std::filesystem::path out;
  /// Starting weights: a model file, a run folder, or a state dict saved as safetensors.
  std::filesystem::path init;
  /// The last layer starts afresh all the same. That is implied by a model for another count of
  /// classes.
  bool new_last_layer = false;
  /// Goes on from the newest checkpoint in `out`, which may then hold a run. With none there, the
  /// run starts afresh, and only then is `init` read.
  bool resume = false;
  /// Counted from the call. Once it has passed, the run saves a checkpoint and returns.
  std::optional<double> time_limit_seconds;
  Compute compute;
  /// On standard error: a bar if that is a terminal, otherwise plain lines.
  bool show_progress = false;

  // These are called on the caller's thread. An exception from one ends the run, and saves nothing.

  /// When all is loaded and checked, before anything is written.
  std::function<void()> on_start;
  std::function<void(const Progress&)> on_progress;
  /// After each Progress. If it returns true, the run saves a checkpoint and returns.
  std::function<bool()> should_stop;
};

struct TrainResult {
  /// Holds recipe.toml, metrics.jsonl, report.html, TensorBoard's events, checkpoints and, once the
  /// run is finished, model.safetensors.
  std::filesystem::path run_dir;
  /// Empty for regression.
  std::vector<std::string> classes;
  int64_t steps = 0;
  /// Summed over all steps. Totals include the part before a resume.
  int64_t samples = 0;
  /// Without loading, validating, saving and testing.
  double train_seconds = 0;
  /// The mean over the samples of the last epoch, or of the part that ran. None without a step.
  std::optional<double> train_loss;
  /// Unless it `is_finished`, no model was saved, and there is no validation or test.
  StopReason stop_reason = StopReason::kEpochs;
  /// Of the saved model.
  std::optional<Evaluation> validation;
  /// The step after which the saved model was taken.
  int64_t best_step = 0;
  std::optional<Evaluation> test;
  /// Present for several workers, and for a strategy other than the default.
  std::optional<ParallelReport> parallel;
};

/// Trains a recipe and saves the model. Throws InputError before the first step if the recipe, the
/// data or an option is wrong, and RunError if training diverges or a file cannot be written.
TrainResult train(const RecipeSource& recipe, const TrainOptions& options = {});

/// Checks the recipe and the run folder as `train` would, and creates that. It is for a program
/// that then starts workers, which all get this folder as `out`, with `resume`.
std::filesystem::path reserve_run_folder(const RecipeSource& recipe, const TrainOptions& options);

/// Removes such a folder again, if the workers wrote nothing into it.
void release_run_folder(const std::filesystem::path& folder);

}  // namespace paceline
