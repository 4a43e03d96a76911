#include "reference/optimizer.h"

#include <cmath>

namespace paceline::reference {

void TensorOptimizer::step(std::vector<double>& weights, const std::vector<double>& gradients,
                           double rate_factor) {
  ++steps_;
  states_.resize(weights.size());
  const double rate = settings_.learning_rate * rate_factor;
  for (size_t i = 0; i < weights.size(); ++i) {
    const double decay = settings_.weight_decay * weights[i];
    if (settings_.type == OptimizerType::kAdamW) {
      weights[i] -= rate * (decay + descent(gradients[i], states_[i]));
    } else {
      weights[i] -= rate * descent(gradients[i] + decay, states_[i]);
    }
  }
}

double TensorOptimizer::descent(double gradient, State& state) const {
  const auto average = [](double& running, double value, double keep) {
    running = keep * running + (1 - keep) * value;
  };
  const double eps = settings_.eps;
  switch (settings_.type) {
    case OptimizerType::kSgd:
      state.velocity = settings_.momentum * state.velocity + gradient;
      return settings_.nesterov ? gradient + settings_.momentum * state.velocity : state.velocity;
    case OptimizerType::kAdagrad:
      state.squares += gradient * gradient;
      return gradient / (std::sqrt(state.squares) + eps);
    case OptimizerType::kAdadelta: {
      average(state.squares, gradient * gradient, settings_.rho);
      const double move =
          gradient * std::sqrt(state.squared_moves + eps) / std::sqrt(state.squares + eps);
      average(state.squared_moves, move * move, settings_.rho);
      return move;
    }
    case OptimizerType::kAdam:
    case OptimizerType::kAdamW:
      break;
  }
  average(state.mean, gradient, settings_.betas[0]);
  average(state.squares, gradient * gradient, settings_.betas[1]);
  const double mean = state.mean / (1 - std::pow(settings_.betas[0], steps_));
  const double squares = state.squares / (1 - std::pow(settings_.betas[1], steps_));
  return mean / (std::sqrt(squares) + eps);
}

}  // namespace paceline::reference
