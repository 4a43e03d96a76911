/// @file
/// Following and steering a run.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "paceline/evaluation.h"

namespace paceline {

/// A point of the loss curve. They are a step apart at first, and later about a hundred for each
/// doubling of the steps.
struct CurvePoint {
  /// Steps so far.
  int64_t step = 0;
  /// Trained on so far.
  int64_t samples = 0;
  /// The mean training loss of the samples since the point before.
  double loss = 0;
  /// Of the last step.
  double learning_rate = 0;
  /// Of the same samples as the loss. Absent for regression.
  std::optional<double> accuracy;
};

/// Where a run stands. It comes after every few hundredths of a second of work, and once more
/// when the run has finished.
struct Progress {
  /// Steps done.
  int64_t step = 0;
  /// Of the whole run, unless it stops early.
  int64_t steps = 0;
  /// The epoch of the last step, counted from 1.
  int64_t epoch = 0;
  /// Of the whole run.
  int64_t epochs = 0;
  /// Samples trained on since the start.
  int64_t samples = 0;
  /// That those took.
  double train_seconds = 0;
  /// Of the whole run's samples, from 0 to 1.
  double share_done = 0;
  /// The mean training loss of the last few steps.
  double recent_loss = 0;
  /// Means over this epoch's samples so far, as each was seen in training.
  double epoch_loss = 0;
  /// Absent for regression.
  std::optional<double> epoch_accuracy;
  /// Of the last step.
  double learning_rate = 0;
  /// True once for each epoch, also for one that the end of the run cuts short.
  bool ends_epoch = false;
  /// This is the last Progress, and no step was made since the one before.
  bool ends_run = false;
  /// The points since the previous Progress.
  std::vector<CurvePoint> curve;
  /// Present if the model has just been validated.
  std::optional<Evaluation> validation;
  /// That this took.
  double validation_seconds = 0;
  /// Present as often as `train.confusion_every` asks: of the training samples since the last one.
  std::optional<Confusion> confusion;
};

/// What a callback may change of the run that is under way.
struct Control {
  /// In place of `optimizer.learning_rate`, from now on. The schedule's factor still applies.
  double learning_rate = 0;
  /// Finishes the run here, as early stopping does.
  bool stop = false;
};

}  // namespace paceline
