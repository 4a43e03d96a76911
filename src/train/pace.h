#pragma once

#include <cstdint>
#include <optional>

#include "graph/network.h"
#include "recipe/settings.h"

namespace paceline {

/// How one epoch is cut into chunks and steps.
struct EpochPace {
  /// The recipe's, or the size of the training split if that is smaller.
  int batch_size = 0;
  /// A last batch that is too small to train on is left out.
  int64_t samples = 0;
  /// The most steps that the learner gets in one call.
  int64_t chunk_steps = 1;

  int64_t steps() const { return (samples + batch_size - 1) / batch_size; }
};

/// How far a run has come. The samples of every later step follow from it and the recipe.
struct Position {
  /// Steps and samples done in all.
  int64_t step = 0;
  int64_t samples = 0;
  /// The epoch of the last step, from 0, and how many of its samples are done.
  int64_t epoch = 0;
  int64_t cursor = 0;
};

/// How a run is cut into epochs.
struct Pace {
  ByEpoch<EpochPace> by_epoch = EpochPace{};
  /// Of the whole run. An epoch that `train.steps` cuts short counts.
  int64_t steps = 0;
  int64_t epochs = 0;
  double samples = 0;
  /// Of any epoch that the recipe names, so that a run's length does not change how it computes.
  int largest_batch = 0;

  bool ends_epoch(const Position& at) const { return at.cursor == by_epoch.at(at.epoch).samples; }
  /// The steps or epochs, with their fraction, that are done.
  double elapsed(Interval::Unit unit, const Position& at) const;
  /// Whether a whole number of such intervals is done. Never so for a time.
  bool is_due(Interval interval, const Position& at) const;
};

/// How many steps a learner gets in one call. By default that is guessed from the network's sizes
/// and these speeds, which are a CPU's, so that every worker cuts alike.
struct Chunking {
  double multiply_adds_per_second = 1.5e11;
  double values_moved_per_second = 5e9;
  double least_step_seconds = 5e-6;
  /// The guess is rounded up to a multiple of this.
  int multiple = 1;
  /// In place of the guess.
  std::optional<int> steps;
};

/// `samples` is the size of the training split. Throws InputError if it, or a batch size, is too
/// small for the network's batch norm.
Pace choose_pace(const TrainSettings& settings, int64_t samples, const Network& network,
                 const Chunking& chunking = {});

}  // namespace paceline
