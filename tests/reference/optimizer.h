#pragma once

#include <vector>

#include "recipe/settings.h"

namespace paceline::reference {

/// torch.optim's rules for one tensor.
class TensorOptimizer {
 public:
  explicit TensorOptimizer(const OptimizerSettings& settings) : settings_(settings) {}

  void step(std::vector<double>& weights, const std::vector<double>& gradients, double rate_factor);

 private:
  /// Of one weight. Each rule uses only some.
  struct State {
    double velocity = 0;
    double mean = 0;
    double squares = 0;
    double squared_moves = 0;
  };

  /// How far a weight goes down at a learning rate of one.
  double descent(double gradient, State& state) const;

  OptimizerSettings settings_;
  std::vector<State> states_;
  int steps_ = 0;
};

}  // namespace paceline::reference
