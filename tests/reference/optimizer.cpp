#include "reference/optimizer.h"

#include <cmath>
#include <utility>

namespace paceline::reference {

void TensorOptimizer::step(std::vector<double>& weights, const std::vector<double>& gradients,
                           const StepScales& scales) {
  ++steps_;
  states_.resize(weights.size());
  const double rate = settings_.learning_rate * scales.rate;
  for (size_t i = 0; i < weights.size(); ++i) {
    const double decay = settings_.weight_decay * scales.decay * weights[i];
    if (settings_.type == OptimizerType::kSgd) {
      weights[i] -= sgd_move(gradients[i] + decay, states_[i], scales);
    } else if (settings_.type == OptimizerType::kAdamW) {
      weights[i] -= rate * (decay + descent(gradients[i], states_[i]));
    } else {
      weights[i] -= rate * descent(gradients[i] + decay, states_[i]);
    }
  }
}

double TensorOptimizer::sgd_move(double gradient, State& state, const StepScales& scales) const {
  double momentum = 1;
  double rate = 0;
  for (int sample = 0; sample < (settings_.per_sample ? scales.samples : 1); ++sample) {
    momentum *= settings_.momentum.at(scales.epoch);
    rate += settings_.learning_rate * scales.rate;
  }
  if (settings_.unit_gain) gradient *= 1 - momentum;
  if (settings_.rate_in_velocity) gradient *= std::exchange(rate, 1);
  state.velocity = momentum * state.velocity + gradient;
  return rate * (settings_.nesterov ? gradient + momentum * state.velocity : state.velocity);
}

double TensorOptimizer::descent(double gradient, State& state) const {
  const auto average = [](double& running, double value, double keep) {
    running = keep * running + (1 - keep) * value;
  };
  const double eps = settings_.eps;
  switch (settings_.type) {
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
    default:
      break;
  }
  average(state.mean, gradient, settings_.betas[0]);
  average(state.squares, gradient * gradient, settings_.betas[1]);
  const double mean = state.mean / (1 - std::pow(settings_.betas[0], steps_));
  const double squares = state.squares / (1 - std::pow(settings_.betas[1], steps_));
  return mean / (std::sqrt(squares) + eps);
}

}  // namespace paceline::reference
