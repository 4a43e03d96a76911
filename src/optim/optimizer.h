#pragma once

#include <cstdint>
#include <span>

#include "base/buffer.h"
#include "optim/rules.h"
#include "recipe/settings.h"

namespace paceline {

/// How many values of state the optimizer keeps for each weight: 0, 1 or 2.
int state_slots(const OptimizerSettings& settings);

/// Owns the state of an update rule, as flat arrays in the layout of a learner's weights.
class Optimizer {
 public:
  /// `size` is that of the learner's gradients.
  Optimizer(const OptimizerSettings& settings, size_t size);

  /// The update of `step`, counted from 0. `rate_factor` comes from the schedule.
  Update update(int64_t step, double rate_factor) const;

  /// Slot 0 or 1 of the state; empty if the rule has no such slot.
  std::span<float> state(int slot) const { return (slot == 0 ? first_ : second_).span(); }

 private:
  OptimizerSettings settings_;
  Buffer<float> first_;
  Buffer<float> second_;
};

}  // namespace paceline
