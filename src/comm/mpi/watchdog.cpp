#include "comm/mpi/watchdog.h"

#include <fmt/ranges.h>
#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <tuple>
#include <utility>

#include "comm/world.h"

namespace paceline::mpi {
namespace {

/// Silence is counted in these, and not by the clock, so a job that was suspended as a whole goes
/// on.
constexpr double kTickSeconds = 0.1;

/// Loading data or making one step may rightly take far longer than a heartbeat.
constexpr double kTimeoutsOfAStall = 20;

/// Returns false as soon as a stop is asked for.
bool sleep_for(double seconds, const std::stop_token& stopping) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stopping, std::chrono::duration<double>(seconds),
                                         [] { return false; });
  return !stopping.stop_requested();
}

void complain(const std::string& text) {
  std::ignore = std::fputs(("error: " + text + "\n").c_str(), stderr);
}

}  // namespace

Deadline::Deadline(double seconds, int status, std::string complaint)
    : timer_([seconds, status, text = std::move(complaint)](const std::stop_token& stopping) {
        if (!sleep_for(seconds, stopping)) return;
        if (!text.empty()) complain(text);
        _exit(status);
      }) {}

void abort_job(int status) {
  constexpr double kGraceSeconds = 3;
  const Deadline deadline(kGraceSeconds, status, "");
  // MPICH's launcher would drop the message that it has not passed on yet.
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  MPI_Abort(MPI_COMM_WORLD, status);
  _exit(status);
}

Watchdog::Watchdog(double timeout_seconds, const Activity& activity)
    : timeout_seconds_(timeout_seconds), activity_(activity) {
  int size = 0;
  MPI_Comm_dup(MPI_COMM_WORLD, &channel_);
  MPI_Comm_rank(channel_, &rank_);
  MPI_Comm_size(channel_, &size);
  for (int rank = 0; rank < size; ++rank) {
    if ((rank == 0) != (rank_ == 0)) peers_.push_back({.rank = rank});
  }
  thread_ = std::jthread([this](const std::stop_token& stopping) { watch(stopping); });
}

// MPI wants every message received before it is finalised.
void Watchdog::stop() {
  thread_ = {};
  for (Peer& peer : peers_) {
    MPI_Wait(&peer.sending, MPI_STATUS_IGNORE);
    peer.sent.is_last = true;
    MPI_Isend(&peer.sent, sizeof(Beat), MPI_BYTE, peer.rank, 0, channel_, &peer.sending);
  }
  for (Peer& peer : peers_) {
    while (!peer.heard.is_last)
      MPI_Recv(&peer.heard, sizeof(Beat), MPI_BYTE, peer.rank, 0, channel_, MPI_STATUS_IGNORE);
    MPI_Wait(&peer.sending, MPI_STATUS_IGNORE);
  }
}

void Watchdog::watch(const std::stop_token& stopping) {
  while (sleep_for(kTickSeconds, stopping)) {
    for (Peer& peer : peers_) {
      int sent = 0;
      MPI_Test(&peer.sending, &sent, MPI_STATUS_IGNORE);
      if (sent != 0) {
        peer.sent = {activity_.finished, activity_.waiting};
        MPI_Isend(&peer.sent, sizeof(Beat), MPI_BYTE, peer.rank, 0, channel_, &peer.sending);
      }
      listen_to(peer);
    }
    if (rank_ == 0) check_progress();
  }
}

void Watchdog::listen_to(Peer& peer) const {
  peer.silent_seconds += kTickSeconds;
  while (true) {
    int arrived = 0;
    MPI_Iprobe(peer.rank, 0, channel_, &arrived, MPI_STATUS_IGNORE);
    if (arrived == 0) break;
    MPI_Recv(&peer.heard, sizeof(Beat), MPI_BYTE, peer.rank, 0, channel_, MPI_STATUS_IGNORE);
    peer.silent_seconds = 0;
  }
  if (peer.silent_seconds > timeout_seconds_ && !peer.heard.is_last) {
    raise_alarm(fmt::format("worker {} has been silent for {} s, so it hangs or its link is down",
                            peer.rank, timeout_seconds_));
  }
}

/// Catches a worker whose heart beats while its work is stuck, as on a dead file server.
void Watchdog::check_progress() {
  int64_t finished = activity_.finished;
  std::vector<int> busy;
  if (activity_.waiting == 0) busy.push_back(rank_);
  for (const Peer& peer : peers_) {
    finished += peer.heard.finished;
    if (peer.heard.waiting == 0) busy.push_back(peer.rank);
  }
  const bool stalled =
      std::exchange(finished_, finished) == finished && busy.size() <= peers_.size();
  stalled_seconds_ = stalled ? stalled_seconds_ + kTickSeconds : 0;
  const double limit = kTimeoutsOfAStall * timeout_seconds_;
  if (stalled_seconds_ <= limit) return;
  raise_alarm(busy.empty() ? fmt::format("the workers have waited for each other for {} s", limit)
                           : fmt::format("worker {} has kept the others waiting for {} s",
                                         fmt::join(busy, ", "), limit));
}

void Watchdog::raise_alarm(const std::string& cause) const {
  complain(fmt::format("{} (seen by worker {}; --worker-timeout sets the limit)", cause, rank_));
  abort_job(kWorkerLost);
}

}  // namespace paceline::mpi
