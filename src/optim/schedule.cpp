#include "optim/schedule.h"

#include <cmath>
#include <numbers>

namespace paceline {

double rate_factor(const ScheduleSettings& schedule, int64_t step, int64_t steps) {
  const auto now = static_cast<double>(step);
  const auto total = static_cast<double>(steps);
  const double warmup = std::round(schedule.warmup * total);
  if (now < warmup) return (now + 1) / warmup;
  const double progress = (now - warmup) / (total - warmup);
  switch (schedule.type) {
    case ScheduleType::kLinear:
      return 1 - progress;
    case ScheduleType::kCosine:
      return (1 + std::cos(std::numbers::pi * progress)) / 2;
    case ScheduleType::kConstant:
      break;
  }
  return 1;
}

}  // namespace paceline
