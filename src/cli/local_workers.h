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

/// In such a process: says how the job has ended. The launcher's own exit status does not tell a
/// failed run from a lost worker, and MPICH's can be 0 whatever happened. Returns whether it told
/// one.
bool tell_supervisor(int status);

}  // namespace paceline::cli
