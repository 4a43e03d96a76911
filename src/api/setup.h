#pragma once

#include <vector>

#include "api/workplace.h"
#include "cpu/cpu.h"
#include "data/open.h"
#include "model/model_file.h"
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

}  // namespace paceline
