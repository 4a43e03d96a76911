#include "comm/world.h"

#include <fmt/core.h>

#include <cstdlib>

#include "comm/mpi/mpi_communicator.h"
#include "comm/mpi/watchdog.h"

namespace paceline::mpi {
namespace {

/// A large job takes long to start, whatever its timeout.
Deadline deadline_for(const char* action, double timeout_seconds) {
  const double seconds = 60 + timeout_seconds;
  return {seconds, kWorkerLost,
          fmt::format("not all workers came to {} MPI within {} s", action, seconds)};
}

class MpiWorld final : public World {
 public:
  explicit MpiWorld(double timeout_seconds)
      : timeout_seconds_(timeout_seconds),
        watchdog_(timeout_seconds, activity_),
        everyone_(make_communicator(MPI_COMM_WORLD, activity_)) {}

  Communicator& everyone() override { return *everyone_; }

  void leave() override {
    // The first worker may still be writing, and is watched until it is done.
    double nothing = 0;
    everyone_->sum(std::span(&nothing, 1));
    const Deadline deadline = deadline_for("leave", timeout_seconds_);
    everyone_.reset();
    watchdog_.stop();
    MPI_Finalize();
  }

  void abort(int status) override { abort_job(status); }

 private:
  double timeout_seconds_;
  Activity activity_;
  Watchdog watchdog_;
  std::unique_ptr<Communicator> everyone_;
};

}  // namespace

extern "C" [[gnu::visibility("default")]] World* paceline_join_world(double timeout_seconds) {
  // A thread that waits in Open MPI then leaves its core to those that compute.
  setenv("OMPI_MCA_mpi_yield_when_idle", "1", /*overwrite=*/0);
  // Rabenseifner's. Its default for background sums in place sends the whole array along a tree.
  setenv("OMPI_MCA_coll_libnbc_iallreduce_algorithm", "3", /*overwrite=*/0);
  const Deadline deadline = deadline_for("join", timeout_seconds);
  int level = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level);
  return level == MPI_THREAD_MULTIPLE ? new MpiWorld(timeout_seconds) : nullptr;
}

}  // namespace paceline::mpi
