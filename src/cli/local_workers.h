#pragma once

#include "cli/verb.h"

/// `--workers`: this process has MPI's launcher run the same command, and supervises it.
namespace paceline::cli {

inline constexpr int kRunFailed = 1;
inline constexpr int kWrongInput = 2;

/// Whether this process is to start workers rather than be one. Throws InputError if the flags
/// are wrong.
bool starts_workers(const Arguments& arguments);

/// Runs the workers once, passes a request to stop on to them, and waits until all are gone.
/// Returns their exit status, or nothing if one was lost. They print their own results and errors.
std::optional<int> run_workers(const Verb& verb, const Arguments& arguments);

/// In a process that run_workers started: makes it end when its supervisor does, and shows its
/// progress on the supervisor's terminal.
void attach_to_supervisor();

/// The exit status by which a worker reports `status`. A launcher also exits with 1 for troubles
/// of its own, which a supervisor must tell from a run that would only fail again.
int reported_status(int status);

}  // namespace paceline::cli
