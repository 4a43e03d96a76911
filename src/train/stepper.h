#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "train/job.h"

namespace paceline {

/// Deals out a job's steps in chunks, each with its samples and its update. A chunk ends with its
/// epoch, and wherever the recipe asks for something after so many steps.
class Stepper {
 public:
  explicit Stepper(const Job& job) : job_(job) {}

  /// The chunk after `position`, which moves to its end. It is valid until the next call. `cuts`
  /// is the count of a plateau schedule, and `steered_rate` as in TrainingState.
  std::span<const Step> next(Position& position, int64_t cuts = 0,
                             std::optional<double> steered_rate = {});

  /// Of step number `index` of that chunk.
  double learning_rate(size_t index) const { return learning_rates_[index]; }

 private:
  void enter_epoch(Position& position);
  int64_t chunk_end(const Position& position) const;
  Batch batch_at(const Position& position, const EpochPace& epoch);

  const Job& job_;
  int64_t ordered_epoch_ = -1;
  Rows order_;
  /// For each place in the epoch, if training's confusion is reported.
  std::vector<int32_t> guesses_;
  std::vector<Step> steps_;
  std::vector<double> learning_rates_;
};

}  // namespace paceline
