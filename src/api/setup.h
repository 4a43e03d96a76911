#pragma once

#include <filesystem>
#include <memory>

#include "cpu/cpu.h"
#include "data/open.h"
#include "data/validation.h"
#include "model/model_file.h"
#include "paceline/recipe.h"
#include "recipe/recipe.h"
#include "train/job.h"

namespace paceline {

Recipe read_recipe(const RecipeSource& source);

/// A recipe worked out against its data. It holds nothing that grows with the model.
struct Setup {
  /// Loads the data. Throws InputError if it is wrong, or if the layers do not fit it.
  Setup(Settings recipe, int threads);

  /// With the flattens that were implied.
  Settings settings;
  Splits splits;
  Holdout holdout;
  Preprocessing preprocessing;
  Network network;
  Pace pace;
  cpu::Options options;
  cpu::PlanSummary plan;

  StoredModel model_without_weights() const { return {network, preprocessing, splits.classes}; }

  /// The most memory that training takes, the data aside.
  double training_bytes() const;
};

/// The same for a loaded model that runs by `plan`.
double inference_bytes(const Network& network, const cpu::PlanSummary& plan);

/// A learner with its starting weights, and its optimizer.
class Engine {
 public:
  /// Throws InputError if they cannot fit in memory, or if `init`, unless empty, does not fit.
  explicit Engine(const Setup& setup, const std::filesystem::path& init = {});

  cpu::ProfilingLearner& learner() const { return *learner_; }
  Job job() const;

 private:
  const Setup& setup_;
  std::unique_ptr<cpu::ProfilingLearner> learner_;
  Optimizer optimizer_;
};

}  // namespace paceline
