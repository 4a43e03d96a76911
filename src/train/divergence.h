#pragma once

#include <cstdint>
#include <string_view>

#include "train/job.h"

namespace paceline {

/// Throws RunError, which names `symptom` and suggests a remedy.
[[noreturn]] void fail_diverged(const Job& job, std::string_view symptom);

/// Fails unless the loss is finite. `tally` is of the `steps` steps up to number `last_step`.
void require_finite_loss(const Job& job, const Tally& tally, int64_t steps, int64_t last_step);

/// Weights can overflow while the loss stays finite, behind a ReLU or in running statistics.
void require_finite_weights(const Job& job, int64_t step);

}  // namespace paceline
