#pragma once

#include <cstdint>

#include "graph/network.h"
#include "recipe/settings.h"

namespace paceline {

/// How a run is cut into epochs, chunks and steps.
struct Pace {
  /// The recipe's, or the size of the training split if that is smaller.
  int batch_size = 0;
  /// The samples of one epoch. A last batch that is too small to train on is left out.
  int64_t epoch_samples = 0;
  /// Of the whole run.
  int64_t steps = 0;
  /// The most steps that the learner gets in one call. A chunk also ends with its epoch.
  int64_t chunk_steps = 1;

  int64_t epoch_steps() const { return (epoch_samples + batch_size - 1) / batch_size; }
  /// Counts one that `steps` cuts short.
  int64_t epochs() const { return steps == 0 ? 0 : (steps - 1) / epoch_steps() + 1; }
};

/// `samples` is the size of the training split. Throws InputError if it, or the batch size, is
/// too small for the network's batch norm.
Pace choose_pace(const TrainSettings& settings, int64_t samples, const Network& network);

}  // namespace paceline
