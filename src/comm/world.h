#pragma once

#include "comm/communicator.h"

namespace paceline {

/// The exit status of a job that lost a worker, which may succeed if it is started again.
inline constexpr int kWorkerLost = 69;

/// All the processes that a launcher started. It lives until the process ends.
class World {
 public:
  virtual ~World() = default;

  virtual Communicator& everyone() = 0;
  /// See failed_together, leave_workers and abort_workers.
  virtual bool meet(double seconds) = 0;
  virtual void leave() = 0;
  [[noreturn]] virtual void abort(int status) = 0;
};

/// The MPI module's one entry point. It gives null if the library cannot serve several threads.
using JoinWorld = World*(double timeout_seconds);
inline constexpr const char* kJoinWorldSymbol = "paceline_join_world";

}  // namespace paceline
