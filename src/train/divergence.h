#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "train/job.h"

namespace paceline {

/// Throws RunError, which names `symptom` and suggests a remedy.
[[noreturn]] void fail_diverged(const Job& job, std::string_view symptom);

/// Fails unless each loss is finite. `tallies` are of the steps up to number `last_step`.
void require_finite_loss(const Job& job, std::span<const Tally> tallies, int64_t last_step);

/// Weights can overflow while the loss stays finite, behind a ReLU or in running statistics. So can
/// the optimizer's state, which then freezes them.
void require_finite_weights(const Job& job, int64_t step);

}  // namespace paceline
