#pragma once

#include <functional>
#include <optional>
#include <span>

#include "model/inference.h"
#include "paceline/stop_reason.h"
#include "train/job.h"
#include "train/observer.h"
#include "train/state.h"

// Both functions throw RunError if the loss or a weight stops being finite.

namespace paceline {

using Observers = std::span<Observer* const>;

/// Asked between chunks, so a run always gets on a little.
using Interruption = std::function<std::optional<StopReason>()>;

/// Trains from `state` until the job is done or interrupted. Either way, the state is then what a
/// longer run would have had at that step.
StopReason run_training(const Job& job, TrainingState& state, Observers observers,
                        const Interruption& interruption);

/// Does what only the end of a run calls for, and leaves the learner with the weights to keep.
/// Returns their scores, if there is a validation split.
std::optional<Evaluation> conclude_training(const Job& job, TrainingState& state,
                                            Observers observers, Findings* findings = nullptr);

}  // namespace paceline
