/// @file
/// Several workers.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "paceline/export.h"

namespace paceline {

/// The most that one machine starts or simulates.
inline constexpr int kMaxLocalWorkers = 1024;

/// Each simulated worker has one to a switch.
struct Link {
  /// Of each message.
  double latency_microseconds = 50;
  /// In each direction.
  double megabits_per_second = 10'000;
};

/// How many train together. Under mpirun or srun, the process is one of the launcher's workers.
struct Workers {
  /// By default the launcher's count, or else the count of stages. Above 1 it needs a launcher,
  /// unless the workers are simulated.
  std::optional<int> count{};
  /// The layers are split over so many workers.
  int stages = 1;
  /// Runs them all in this process, with one thread each.
  bool simulate = false;
  /// Between simulated workers.
  Link link{};
  /// A worker that is silent for so long ends the job. The first call in a process decides it. A
  /// card gets twice as long for each piece of work.
  double timeout_seconds = 30;
};

/// Throws InputError if a value is out of its range.
PACELINE_API void require_valid(const Workers& workers);

/// How late a parameter server's gradients came, in updates.
struct Staleness {
  /// The gradients of each staleness. The last entry includes all that were later still.
  std::vector<int64_t> histogram;
  /// Those among them that were too late to be used.
  int64_t dropped = 0;
};

/// Means over the steps that this call made.
struct SimulatedStep {
  /// Sent by all workers together.
  double bytes = 0;
  /// Likewise.
  double messages = 0;
  /// An estimate for real workers of one thread each, as fast as this machine's, over `link`.
  double seconds = 0;
  /// As it was asked for.
  Link link;
};

/// How the workers trained together.
struct ParallelReport {
  /// As recipes spell it.
  std::string strategy;
  /// Of all stages together.
  int workers = 1;
  /// 1 unless they made pipelines.
  int stages = 1;
  /// Under a parameter server, on the first worker.
  std::optional<Staleness> staleness;
  /// If the workers were.
  std::optional<SimulatedStep> simulated;
};

/// Whether mpirun or srun started this process as one of several.
PACELINE_API bool is_launched();

/// The program that starts workers for this build's MPI. Throws InputError if it has none.
PACELINE_API std::string mpi_launcher();

/// This process's place among the launcher's workers, once a call has joined them. Only the first
/// writes files, shows progress and calls `on_progress`.
PACELINE_API std::optional<int> worker_rank();

/// Joins the launcher's workers ahead of any training, and returns this one's place among them. It
/// is 0 without a launcher. All of them must call it.
PACELINE_API int join_workers(const Workers& workers = {});

/// After an exception from `train`: whether all the workers ask this within five seconds. Only then
/// can they go on. Otherwise the others may be anywhere in the run, and abort_workers() must
/// follow.
PACELINE_API bool failed_together();

/// A process that has joined others must end with this or abort_workers(), which do nothing in any
/// other. It waits for all the others to call it, and ends the job if one goes on to train.
PACELINE_API void leave_workers();
/// Ends every worker with this exit status, and does not return.
PACELINE_API void abort_workers(int status);

}  // namespace paceline
