#pragma once

/// Turns the signals that ask a job to stop into a request that training can see.
namespace paceline::cli {

/// The exit status of a run that was stopped and can be resumed.
inline constexpr int kStopped = 75;

/// From now on those signals end the process at once, with kStopped.
void handle_stop_signals();

/// From now on they only set `stop_requested`, since there is work to save.
void defer_stop_signals();

bool stop_requested();

}  // namespace paceline::cli
