#pragma once

#include <cstdint>
#include <optional>

#include "base/tensor.h"
#include "learner/learner.h"
#include "paceline/evaluation.h"
#include "train/pace.h"

namespace paceline {

/// The model that has done best on the validation split.
struct BestModel {
  int64_t step = 0;
  double loss = 0;
  double accuracy = 0;
  Tensors weights;
};

// A score is the validation's loss or its share of errors, so lower is better.

struct Plateau {
  /// The score that the next must beat.
  std::optional<double> baseline;
  /// Validations without a gain since the last gain or cut.
  int64_t stalls = 0;
  int64_t cuts = 0;
};

struct Patience {
  std::optional<double> lowest_score;
  Position last_gain;
};

/// All that a run remembers, besides the learner's weights and the optimizer's state.
struct TrainingState {
  Position position;
  double train_seconds = 0;
  /// Of the last step.
  double learning_rate = 0;
  /// What a callback has put in place of `optimizer.learning_rate`.
  std::optional<double> steered_rate;
  /// Over the samples of this epoch, and over those since the curve's last point.
  Tally epoch_sums;
  Tally curve_sums;
  /// Of the training samples since it was last reported. Empty if there are none.
  Confusion confusion;
  /// The step after which the model was last validated.
  std::optional<int64_t> validated_step;
  Plateau plateau;
  Patience patience;
  /// Only if the best model is the one to keep.
  std::optional<BestModel> best;
};

}  // namespace paceline
