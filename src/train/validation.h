#pragma once

#include <optional>

#include "model/inference.h"
#include "paceline/stop_reason.h"
#include "train/job.h"
#include "train/state.h"

/// Validation, and all that it decides: the best model, cuts of the rate, and early stops.
namespace paceline {

/// Throws RunError if the model overflows. `step` is for that message.
Evaluation score(const Job& job, const Subset& subset, int64_t step, Findings* findings = nullptr);

/// Scores the validation split, and notes in `state` what follows from it.
Evaluation validate(const Job& job, TrainingState& state);

/// It follows from the state and the settings alone, so a resumed run reaches the same.
std::optional<StopReason> reason_to_stop_early(const Job& job, const TrainingState& state);

}  // namespace paceline
