#pragma once

#include <cstdint>
#include <optional>

#include "paceline/evaluation.h"

namespace paceline {

/// Where a run stands. It comes after every few hundredths of a second of work, at steps that
/// depend on the recipe and the data alone.
struct Progress {
  /// Steps done, and those of the whole run.
  int64_t step = 0;
  int64_t steps = 0;
  /// The epoch of the last step, counted from 1, and the epochs of the whole run.
  int64_t epoch = 0;
  int64_t epochs = 0;
  /// Samples trained on, and the time that took, since the start.
  int64_t samples = 0;
  double train_seconds = 0;
  /// The mean training loss of the samples since the previous Progress.
  double recent_loss = 0;
  /// Means over this epoch's samples so far, as each was seen in training.
  double epoch_loss = 0;
  double epoch_accuracy = 0;
  /// Of the last step.
  double learning_rate = 0;
  /// The epoch is over, or the run is.
  bool ends_epoch = false;
  /// Present when `ends_epoch`, if the recipe has a validation split.
  std::optional<Evaluation> validation;
};

}  // namespace paceline
