#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "train/job.h"
#include "train/state.h"

namespace paceline {

/// Deals out a job's steps in chunks, each with its samples and its update.
class Stepper {
 public:
  explicit Stepper(const Job& job) : job_(job) {}

  /// The chunk after `position`, which moves to its end. It is valid until the next call.
  std::span<const Step> next(Position& position);

 private:
  const Job& job_;
  int64_t ordered_epoch_ = -1;
  Rows order_;
  std::vector<Step> steps_;
};

}  // namespace paceline
