#include "optim/optimizer.h"

#include <cmath>
#include <utility>

namespace paceline {

int state_slots(const OptimizerSettings& settings) {
  if (settings.type == OptimizerType::kSgd) return settings.momentum.largest() > 0 ? 1 : 0;
  return settings.type == OptimizerType::kAdagrad ? 1 : 2;
}

double sum_of_squares(const Update& update, std::span<const float> gradients, Range range) {
  double squares = 0;
  for_each_group(update, range.begin, range.end,
                 [&](const Group& group, size_t begin, size_t count) {
                   if (group.frozen()) return;
                   for (const double value : gradients.subspan(begin, count))
                     squares += value * value;
                 });
  return squares;
}

void apply_update(const Update& update, std::span<float> weights,
                  std::span<const float> gradients) {
  const Range all{0, std::ssize(gradients)};
  apply_update(
      update.clip_norm > 0 ? clipped(update, sum_of_squares(update, gradients, all)) : update,
      weights, gradients, all);
}

void apply_update(const Update& update, std::span<float> weights, std::span<const float> gradients,
                  Range range) {
  const FlushedDenormals flushed;
  update_range(update, weights.data(), gradients.data() + range.begin, range.begin, range.size());
}

Optimizer::Optimizer(const OptimizerSettings& settings, size_t size, std::vector<Group> groups)
    : settings_(settings),
      groups_(std::move(groups)),
      first_(state_slots(settings) > 0 ? size : 0),
      second_(state_slots(settings) > 1 ? size : 0) {}

Update Optimizer::update(const StepFacts& facts) const {
  using enum OptimizerType;
  const double rate = settings_.learning_rate * facts.rate_factor;
  Update update{.type = settings_.type,
                .rate = static_cast<float>(rate),
                .decay = static_cast<float>(settings_.weight_decay),
                .clip_norm = static_cast<float>(settings_.clip_norm),
                .second_keep = static_cast<float>(settings_.rho),
                .second_gain = static_cast<float>(1 - settings_.rho),
                .eps = static_cast<float>(settings_.eps),
                .nesterov = settings_.nesterov,
                .first = first_.data(),
                .second = second_.data(),
                .groups = groups_.empty() ? nullptr : groups_.data()};
  if (settings_.clip_value > 0) update.clip_value = static_cast<float>(settings_.clip_value);
  if (settings_.type == kSgd) set_sgd(update, facts, rate);
  if (settings_.type == kAdam || settings_.type == kAdamW) set_adam(update, facts, rate);
  return update;
}

void Optimizer::set_sgd(Update& update, const StepFacts& facts, double rate) const {
  double momentum = facts.momentum.value_or(settings_.momentum.at(facts.epoch));
  if (settings_.per_sample) {
    rate *= static_cast<double>(facts.samples);
    momentum = std::pow(momentum, static_cast<double>(facts.samples));
  }
  const double gain = settings_.unit_gain ? 1 - momentum : 1;
  update.first_keep = static_cast<float>(momentum);
  update.first_gain = static_cast<float>(settings_.rate_in_velocity ? gain * rate : gain);
  update.rate = static_cast<float>(settings_.rate_in_velocity ? 1 : rate);
}

void Optimizer::set_adam(Update& update, const StepFacts& facts, double rate) const {
  const double first_keep = facts.momentum.value_or(settings_.betas[0]);
  const double second_keep = settings_.betas[1];
  // The moments start at zero, so early ones fall short by this factor.
  const auto filled = [&](double keep) {
    return 1 - std::pow(keep, static_cast<double>(facts.step + 1));
  };
  update.rate = static_cast<float>(rate / filled(first_keep));
  update.first_keep = static_cast<float>(first_keep);
  update.first_gain = static_cast<float>(1 - first_keep);
  update.second_keep = static_cast<float>(second_keep);
  update.second_gain = static_cast<float>(1 - second_keep);
  update.second_correction = static_cast<float>(1 / std::sqrt(filled(second_keep)));
  if (settings_.type == OptimizerType::kAdamW) {
    update.decay = 0;
    update.shrink = static_cast<float>(rate * settings_.weight_decay);
  }
}

}  // namespace paceline
