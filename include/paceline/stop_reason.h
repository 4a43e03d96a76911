#pragma once

namespace paceline {

enum class StopReason {
  /// The recipe's `train.epochs` or `train.steps` are done.
  kEpochs,
  kSteps,
  /// Validation showed no gain for `early_stopping.patience`.
  kPatience,
  /// A plateau cut the rate to less than `schedule.stop_below`.
  kRateFloor,
  /// These two leave a run that is not finished, and can be resumed.
  kInterrupted,
  kTimeLimit,
};

inline bool is_finished(StopReason reason) {
  return reason != StopReason::kInterrupted && reason != StopReason::kTimeLimit;
}

}  // namespace paceline
