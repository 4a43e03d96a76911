#include "optim/schedule.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace paceline {
namespace {

/// Goes along half a cosine as `progress` goes from 0 to 1.
double anneal(double from, double to, double progress) {
  return to + (from - to) * (1 + std::cos(std::numbers::pi * progress)) / 2;
}

/// Has the turning points of PyTorch's OneCycleLR.
double one_cycle(const ScheduleSettings& schedule, const RunPoint& at, double first, double middle,
                 double last) {
  const auto now = static_cast<double>(at.step);
  const auto end = static_cast<double>(at.steps - 1);
  const double turn = schedule.warmup * static_cast<double>(at.steps) - 1;
  if (now == turn) return middle;
  return now < turn ? anneal(first, middle, now / turn)
                    : anneal(middle, last, (now - turn) / (end - turn));
}

int64_t cuts_by_count(const ScheduleSettings& schedule, int64_t count) {
  if (schedule.step_size) return count / *schedule.step_size;
  return std::ranges::upper_bound(schedule.milestones, count) - schedule.milestones.begin();
}

/// `progress` is the share of the steps after the warm-up that are done.
double decay(const ScheduleSettings& schedule, const RunPoint& at, double progress) {
  using enum ScheduleType;
  const int64_t count = schedule.unit == ScheduleUnit::kEpoch ? at.epoch : at.step;
  switch (schedule.type) {
    case kLinear:
      return 1 - progress;
    case kCosine:
      return anneal(1, 0, progress);
    case kStep:
      return std::pow(schedule.gamma, cuts_by_count(schedule, count));
    case kExponential:
      return std::pow(schedule.gamma, count);
    case kInverse:
      return std::pow(1 + schedule.gamma * static_cast<double>(count), -schedule.power);
    case kPlateau:
      return std::pow(schedule.factor, at.cuts);
    case kConstant:
    case kOneCycle:
      break;
  }
  return 1;
}

}  // namespace

double rate_factor(const ScheduleSettings& schedule, const RunPoint& at) {
  if (schedule.type == ScheduleType::kOneCycle) {
    const double first = 1 / schedule.div_factor;
    return one_cycle(schedule, at, first, 1, first / schedule.final_div_factor);
  }
  const auto now = static_cast<double>(at.step);
  const auto total = static_cast<double>(at.steps);
  const double warmup = std::round(schedule.warmup * total);
  if (now < warmup) return (now + 1) / warmup * decay(schedule, at, 0);
  return decay(schedule, at, (now - warmup) / (total - warmup));
}

std::optional<double> cycled_momentum(const ScheduleSettings& schedule, const RunPoint& at) {
  if (!schedule.cycle_momentum) return std::nullopt;
  return one_cycle(schedule, at, schedule.max_momentum, schedule.base_momentum,
                   schedule.max_momentum);
}

}  // namespace paceline
