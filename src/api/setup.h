#pragma once

#include <memory>
#include <optional>

#include "api/workplace.h"
#include "cpu/cpu.h"
#include "data/open.h"
#include "model/starting_weights.h"
#include "paceline/recipe.h"
#include "recipe/recipe.h"
#include "train/job.h"
#include "train/provenance.h"

namespace paceline {

Recipe read_recipe(const RecipeSource& source, Layers layers = Layers::kRequired);

/// A recipe worked out against its data. It holds nothing that grows with the model.
struct Setup {
  /// Loads the data, or borrows `arrays`. Throws InputError if it is wrong, or if the layers do not
  /// fit it.
  Setup(Settings recipe, Placement spread, const Data* arrays = nullptr);

  Placement placement;

  /// With the flattens that were implied, and no validation where the data has none of its own.
  Settings settings;
  Splits splits;
  Preprocessing preprocessing;
  std::vector<float> class_weights;
  Network network;
  Pace pace;
  cpu::Options options;
  PlanSummary plan;

  StoredModel model_without_weights() const { return {network, preprocessing, splits.classes}; }

  /// Reads all the data.
  Provenance provenance() const;

  /// The most memory that the first worker takes to train, the data aside.
  double training_bytes() const;
  /// Likewise on its card, the libraries' own aside. 0 on the CPU.
  double card_bytes() const;
  /// Throws InputError unless this machine's workers fit in its memory.
  void require_memory_to_train() const;
};

/// The same for a loaded model that runs by `plan`.
double inference_bytes(const Network& network, const PlanSummary& plan);

/// One worker's learner with its starting weights, its optimizer, and its strategy.
class Engine {
 public:
  /// Every worker makes one. Any weights of `start` are read by the first. Throws InputError
  /// if that does not fit, or if the workers do not all have the same job.
  Engine(const Setup& setup, Communicator& peers, const Start& start = {});

  /// This worker's own.
  Learner& learner() const { return *learner_; }
  Job job();

  /// Nothing for a lone worker with the default strategy. Every worker calls it.
  std::optional<ParallelReport> parallel_report(const Workers& asked);

 private:
  const Setup& setup_;
  std::unique_ptr<Learner> learner_;
  Optimizer optimizer_;
  std::optional<Ensemble> ensemble_;
};

}  // namespace paceline
