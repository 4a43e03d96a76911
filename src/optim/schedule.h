#pragma once

#include <cstdint>
#include <optional>

#include "recipe/settings.h"

namespace paceline {

/// Where in a run a step lies. Steps and epochs count from 0.
struct RunPoint {
  int64_t step = 0;
  int64_t steps = 0;
  int64_t epoch = 0;
  /// How often a plateau has cut the rate.
  int64_t cuts = 0;
};

/// The factor on the learning rate. docs/recipes.md has the formulas.
double rate_factor(const ScheduleSettings& schedule, const RunPoint& at);

/// Nothing unless the schedule cycles it.
std::optional<double> cycled_momentum(const ScheduleSettings& schedule, const RunPoint& at);

}  // namespace paceline
