#include "optim/optimizer.h"

#include <cmath>

namespace paceline {

int state_slots(const OptimizerSettings& settings) {
  if (settings.type == OptimizerType::kSgd) return settings.momentum > 0 ? 1 : 0;
  return settings.type == OptimizerType::kAdagrad ? 1 : 2;
}

Optimizer::Optimizer(const OptimizerSettings& settings, size_t size)
    : settings_(settings),
      first_(state_slots(settings) > 0 ? size : 0),
      second_(state_slots(settings) > 1 ? size : 0) {}

Update Optimizer::update(int64_t step, double rate_factor) const {
  const OptimizerType type = settings_.type;
  const bool adam = type == OptimizerType::kAdam || type == OptimizerType::kAdamW;
  const bool decoupled = type == OptimizerType::kAdamW;
  const double rate = settings_.learning_rate * rate_factor;
  const double first_keep = adam ? settings_.betas[0] : settings_.momentum;
  const double second_keep = adam ? settings_.betas[1] : settings_.rho;
  // Adam's moments start at zero, so early ones fall short by this factor.
  const auto filled = [&](double keep) {
    return adam ? 1 - std::pow(keep, static_cast<double>(step + 1)) : 1;
  };
  return {
      .type = type,
      .rate = static_cast<float>(rate / filled(first_keep)),
      .decay = static_cast<float>(decoupled ? 0 : settings_.weight_decay),
      .shrink = static_cast<float>(decoupled ? 1 - rate * settings_.weight_decay : 1),
      .first_keep = static_cast<float>(first_keep),
      .first_gain = static_cast<float>(1 - first_keep),
      .second_keep = static_cast<float>(second_keep),
      .second_gain = static_cast<float>(1 - second_keep),
      .second_correction = static_cast<float>(1 / std::sqrt(filled(second_keep))),
      .eps = static_cast<float>(settings_.eps),
      .nesterov = settings_.nesterov,
      .first = first_.data(),
      .second = second_.data(),
  };
}

}  // namespace paceline
