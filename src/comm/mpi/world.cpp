#include "comm/world.h"

#include <fmt/format.h>

#include <cstdlib>
#include <thread>
#include <utility>

#include "base/stopwatch.h"
#include "comm/mpi/mpi_communicator.h"
#include "comm/mpi/watchdog.h"

namespace paceline::mpi {
namespace {

constexpr std::pair<const char*, const char*> kOpenMpiDefaults[] = {
    // A thread that waits then leaves its core to those that compute.
    {"OMPI_MCA_mpi_yield_when_idle", "1"},
    // Rabenseifner's. The default for background sums in place sends the whole array along a tree.
    {"OMPI_MCA_coll_libnbc_iallreduce_algorithm", "3"},
    // Larger messages wait for a go-ahead, which queues behind the data that comes the other way,
    // so that a slow link is used in one direction at a time.
    {"OMPI_MCA_btl_tcp_eager_limit", "1048576"},
    {"OMPI_MCA_btl_tcp_max_send_size", "1048576"}};

/// A large job takes long to start, whatever its timeout.
Deadline deadline_for(const char* action, double timeout_seconds) {
  const double seconds = 60 + timeout_seconds;
  return {seconds, kWorkerLost,
          fmt::format("not all workers came to {} MPI within {} s", action, seconds)};
}

class MpiWorld final : public World {
 public:
  MpiWorld(double timeout_seconds, bool owns_mpi)
      : timeout_seconds_(timeout_seconds),
        owns_mpi_(owns_mpi),
        watchdog_(timeout_seconds, activity_),
        everyone_(make_communicator(MPI_COMM_WORLD, activity_)) {
    MPI_Comm_dup(MPI_COMM_WORLD, &meeting_place_);
  }

  Communicator& everyone() override { return *everyone_; }

  bool meet(double seconds) override {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ibarrier(meeting_place_, &request);
    int met = 0;
    for (const Stopwatch waiting; met == 0 && waiting.seconds() < seconds;) {
      MPI_Test(&request, &met, MPI_STATUS_IGNORE);
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    return met != 0;
  }

  void leave() override {
    // The first worker may still be writing, and is watched until it is done.
    double leaving = 1;
    everyone_->sum(std::span(&leaving, 1));
    if (leaving < everyone_->size()) {
      fmt::print(stderr, "error: worker {} has ended, but others go on to train\n",
                 everyone_->rank());
      abort_job(EXIT_FAILURE);
    }
    const Deadline deadline = deadline_for("leave", timeout_seconds_);
    everyone_.reset();
    watchdog_.stop();
    if (owns_mpi_) MPI_Finalize();
  }

  void abort(int status) override { abort_job(status); }

 private:
  double timeout_seconds_;
  /// Not so if the program that embeds Paceline started MPI itself.
  bool owns_mpi_;
  Activity activity_;
  Watchdog watchdog_;
  std::unique_ptr<Communicator> everyone_;
  /// Apart from any sum that the others may be in.
  MPI_Comm meeting_place_ = MPI_COMM_NULL;
};

}  // namespace

extern "C" [[gnu::visibility("default")]] World* paceline_join_world(double timeout_seconds) {
  for (const auto& [name, value] : kOpenMpiDefaults) setenv(name, value, /*overwrite=*/0);
  const Deadline deadline = deadline_for("join", timeout_seconds);
  int level = 0;
  int started = 0;
  MPI_Initialized(&started);
  started != 0 ? MPI_Query_thread(&level)
               : MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level);
  return level == MPI_THREAD_MULTIPLE ? new MpiWorld(timeout_seconds, started == 0) : nullptr;
}

}  // namespace paceline::mpi
