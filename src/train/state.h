#pragma once

#include <cstdint>
#include <optional>

#include "base/tensor.h"
#include "learner/learner.h"
#include "paceline/evaluation.h"

namespace paceline {

/// How far a run has come. The samples of every later step follow from it and the recipe.
struct Position {
  /// Steps and samples done in all.
  int64_t step = 0;
  int64_t samples = 0;
  /// The epoch of the last step, from 0, and how many of its samples are done.
  int64_t epoch = 0;
  int64_t cursor = 0;
};

/// The model that has done best on the validation split.
struct BestModel {
  int64_t step = 0;
  Evaluation validation;
  Tensors weights;
};

/// All that a run remembers, besides the learner's weights and the optimizer's state.
struct TrainingState {
  Position position;
  /// Over the samples of this epoch that are done.
  Tally epoch_sums;
  double train_seconds = 0;
  std::optional<BestModel> best;
};

}  // namespace paceline
