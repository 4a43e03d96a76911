#pragma once

#include <vector>

#include "recipe/settings.h"

namespace paceline::reference {

/// What one step of one tensor depends on, besides the optimizer's settings.
struct StepScales {
  /// The schedule's factor times the layer's multiplier.
  double rate = 1;
  double decay = 1;
  int64_t epoch = 0;
  int samples = 1;
};

/// torch.optim's rules for one tensor, and CNTK's and Caffe's forms of momentum.
class TensorOptimizer {
 public:
  explicit TensorOptimizer(const OptimizerSettings& settings) : settings_(settings) {}

  void step(std::vector<double>& weights, const std::vector<double>& gradients,
            const StepScales& scales);

 private:
  /// Of one weight. Each rule uses only some.
  struct State {
    double velocity = 0;
    double mean = 0;
    double squares = 0;
    double squared_moves = 0;
  };

  /// How far a weight goes down.
  double sgd_move(double gradient, State& state, const StepScales& scales) const;
  /// The same for the adaptive rules, at a learning rate of one.
  double descent(double gradient, State& state) const;

  OptimizerSettings settings_;
  std::vector<State> states_;
  int steps_ = 0;
};

}  // namespace paceline::reference
