#pragma once

#include <cstdint>

#include "recipe/settings.h"

namespace paceline {

/// The factor on the learning rate at `step` (from 0) of a run of `steps`.
///
/// With w = round(warmup * steps), step s < w gets (s + 1) / w. After that, with
/// t = (s - w) / (steps - w), linear gives 1 - t and cosine (1 + cos(pi t)) / 2. No step gets zero.
double rate_factor(const ScheduleSettings& schedule, int64_t step, int64_t steps);

}  // namespace paceline
