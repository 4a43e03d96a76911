#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/buffer.h"
#include "base/team.h"
#include "optim/rules.h"
#include "recipe/settings.h"

namespace paceline {

/// How many values of state the optimizer keeps for each weight: 0, 1 or 2.
int state_slots(const OptimizerSettings& settings);

/// What an update depends on, besides the recipe.
struct StepFacts {
  /// From 0, as is the epoch.
  int64_t step = 0;
  double rate_factor = 1;
  int64_t epoch = 0;
  /// Over all learners.
  int64_t samples = 1;
  /// From a schedule that moves SGD's momentum or Adam's first beta.
  std::optional<double> momentum;
};

/// Of the gradients in `range` that are not frozen, which is what clipping measures.
double sum_of_squares(const Update& update, std::span<const float> gradients, Range range);

/// Clips, and moves all the weights that have gradients. These are for arrays on the host that no
/// back end looks after.
void apply_update(const Update& update, std::span<float> weights, std::span<const float> gradients);

/// Moves those in `range`, and leaves clipping by length to the caller.
void apply_update(const Update& update, std::span<float> weights, std::span<const float> gradients,
                  Range range);

/// Owns the state of an update rule, as flat arrays in the layout of a learner's weights.
class Optimizer {
 public:
  /// `size` is that of the learner's gradients.
  Optimizer(const OptimizerSettings& settings, size_t size, std::vector<Group> groups = {});

  /// Valid while the optimizer lives.
  Update update(const StepFacts& facts) const;

  /// Slot 0 or 1 of the state; empty if the rule has no such slot.
  std::span<float> state(int slot) const { return (slot == 0 ? first_ : second_).span(); }

 private:
  void set_sgd(Update& update, const StepFacts& facts, double rate) const;
  void set_adam(Update& update, const StepFacts& facts, double rate) const;

  OptimizerSettings settings_;
  std::vector<Group> groups_;
  Buffer<float> first_;
  Buffer<float> second_;
};

}  // namespace paceline
