/// @file
/// Why a run ended.
#pragma once

namespace paceline {

/// Why a run ended.
enum class StopReason {
  /// The recipe's `train.epochs` are done.
  kEpochs,
  /// Its `train.steps` are done.
  kSteps,
  /// Validation showed no gain for `early_stopping.patience`.
  kPatience,
  /// A plateau cut the rate to less than `schedule.stop_below`.
  kRateFloor,
  /// TrainOptions::should_stop asked for it.
  kInterrupted,
  /// TrainOptions::time_limit_seconds have passed.
  kTimeLimit,
  /// TrainOptions::steer asked for it.
  kCallback,
};

/// If not, the run can be resumed.
inline bool is_finished(StopReason reason) {
  return reason != StopReason::kInterrupted && reason != StopReason::kTimeLimit;
}

/// As results spell it, such as "time_limit".
inline const char* name_of(StopReason reason) {
  constexpr const char* kNames[] = {"epochs",      "steps",      "patience", "rate_floor",
                                    "interrupted", "time_limit", "callback"};
  return kNames[static_cast<int>(reason)];
}

}  // namespace paceline
