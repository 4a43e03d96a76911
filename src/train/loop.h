#pragma once

#include <memory>
#include <span>

#include "train/job.h"
#include "train/observer.h"
#include "train/state.h"

namespace paceline {

/// Trains from `state` to the job's last step, and validates after each epoch and at the end. The
/// learner is left with the best weights where there is validation, otherwise with the last.
/// Throws RunError if the loss or a weight stops being finite.
void run_training(const Job& job, TrainingState& state,
                  std::span<const std::unique_ptr<Observer>> observers);

}  // namespace paceline
