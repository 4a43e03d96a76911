#pragma once

#include <mpi.h>

#include <atomic>
#include <cstdint>
#include <string>
#include <thread>
#include <vector>

namespace paceline::mpi {

/// What this process's threads do in MPI.
struct Activity {
  std::atomic<int64_t> finished{0};
  std::atomic<int64_t> waiting{0};
};

/// Ends the process with `status` unless it is destroyed within `seconds`. It is for the calls
/// during which no Watchdog can run. `complaint` may be empty.
class Deadline {
 public:
  Deadline(double seconds, int status, std::string complaint);

 private:
  std::jthread timer_;
};

/// Ends all processes, even if the launcher cannot be reached.
[[noreturn]] void abort_job(int status);

/// MPI would wait for ever for a process that hangs or is cut off. So the first worker exchanges
/// heartbeats with each other one, and whoever misses them ends the job and says why.
class Watchdog {
 public:
  /// Every worker makes one at the same point.
  Watchdog(double timeout_seconds, const Activity& activity);

  /// Likewise.
  void stop();

 private:
  struct Beat {
    int64_t finished = 0;
    int64_t waiting = 0;
    bool is_last = false;
  };

  struct Peer {
    int rank = 0;
    Beat sent;
    MPI_Request sending = MPI_REQUEST_NULL;
    Beat heard;
    double silent_seconds = 0;
  };

  void watch(const std::stop_token& stopping);
  void listen_to(Peer& peer) const;
  void check_progress();
  [[noreturn]] void raise_alarm(const std::string& cause) const;

  double timeout_seconds_;
  const Activity& activity_;
  MPI_Comm channel_ = MPI_COMM_NULL;
  int rank_ = 0;
  std::vector<Peer> peers_;
  /// Operations that all workers have finished, and how long that count has stood still.
  int64_t finished_ = 0;
  double stalled_seconds_ = 0;
  std::jthread thread_;
};

}  // namespace paceline::mpi
