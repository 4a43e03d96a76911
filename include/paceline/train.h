/// @file
/// Training.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "paceline/evaluation.h"
#include "paceline/export.h"
#include "paceline/learner.h"
#include "paceline/model.h"
#include "paceline/progress.h"
#include "paceline/recipe.h"
#include "paceline/runtime.h"
#include "paceline/samples.h"
#include "paceline/stop_reason.h"
#include "paceline/tensor.h"

namespace paceline {

/// All about a run that its recipe does not say.
struct TrainOptions {
  /// The run folder. By default a new one, runs/NAME-N.
  std::filesystem::path out{};
  /// Starting weights: a model file, a run folder, or a state dict saved as safetensors.
  std::filesystem::path init{};
  /// The last layer starts afresh all the same. That is implied by a model for another count of
  /// classes.
  bool new_last_layer = false;
  /// Goes on from the newest checkpoint in `out`, which may then hold a run. With none there, the
  /// run starts afresh, and only then is `init` read.
  bool resume = false;
  /// Counted from the call. Once it has passed, the run saves a checkpoint and returns.
  std::optional<double> time_limit_seconds{};
  /// Where it runs, and where the result's model does.
  Compute compute{};
  /// On standard error: a bar if that is a terminal, otherwise plain lines.
  bool show_progress = false;

  // These are called on the caller's thread. An exception from one ends the run, and saves nothing.

  /// Called when all is loaded and checked, before anything is written.
  std::function<void()> on_start{};
  /// Called on the first worker only.
  std::function<void(const Progress&)> on_progress{};
  /// Asked after each Progress. If it returns true, the run saves a checkpoint and returns.
  std::function<bool()> should_stop{};
  /// Called after each epoch, and as often as `train.validate_every` says. Only the first worker's
  /// is called, and all follow it.
  std::function<void(const Progress&, Control&)> steer{};

  /// If false, there is no run folder, and so no checkpoint or report.
  bool write_files = true;
  /// Fills TrainResult::history.
  bool keep_history = false;
  /// In place of `init`: a model, or a state dict, in memory.
  std::variant<std::monostate, Model, Tensors> init_from{};
  /// In place of the recipe's `model.layers`.
  LearnerFactory learner{};
};

/// How a run went.
struct TrainResult {
  /// Holds recipe.toml, metrics.jsonl, report.html, TensorBoard's events, checkpoints and, once the
  /// run is finished, model.safetensors.
  std::filesystem::path run_dir;
  /// Empty for regression.
  std::vector<std::string> classes;
  /// The updates that were made.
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
  /// Of the saved model, if the data has a test split.
  std::optional<Evaluation> test;
  /// Present for several workers, and for a strategy other than the default.
  std::optional<ParallelReport> parallel;
  /// Always present: the saved model or, unless the run is finished, the latest weights.
  std::optional<Model> model;
  /// If it was asked for, on every worker: this call's Progress at each epoch's end and each
  /// validation, without curves or confusion matrices.
  std::vector<Progress> history;
};

/// Trains a recipe and saves the model. Throws InputError before the first step if the recipe, the
/// data or an option is wrong, and RunError if training diverges or a file cannot be written.
PACELINE_API TrainResult train(const RecipeSource& recipe, const TrainOptions& options = {});

/// The same on data in memory.
PACELINE_API TrainResult train(const RecipeSource& recipe, const Data& data,
                               const TrainOptions& options);

/// Checks the recipe and the run folder as `train` would, and creates that. It is for a program
/// that then starts workers, which all get this folder as `out`, with `resume`.
PACELINE_API std::filesystem::path reserve_run_folder(const RecipeSource& recipe,
                                                      const TrainOptions& options);

/// Removes such a folder again, if the workers wrote nothing into it.
PACELINE_API void release_run_folder(const std::filesystem::path& folder);

}  // namespace paceline
