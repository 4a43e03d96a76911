#include "comm/launcher.h"

#include <dlfcn.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "base/machine.h"
#include "base/modules.h"
#include "base/parsing.h"
#include "paceline/parallel.h"

namespace paceline {
namespace {

World* joined = nullptr;

bool is_set(const char* variable) {
  return std::getenv(variable) != nullptr;
}

/// How many processes the launcher says that it started. SLURM_NTASKS would not do: it is also set
/// in a batch script that starts one.
std::optional<int> launched_count() {
  for (const char* variable : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const std::optional<int> count = number_in<int>(environment(variable))) return count;
  }
  return std::nullopt;
}

JoinWorld* load_module() {
  mpi_launcher();  // Refuses a build without MPI.
  // Open MPI's own plug-ins look for its symbols in the global scope.
  void* entry = module_entry(module_file("libpaceline_mpi.so"), kJoinWorldSymbol, RTLD_GLOBAL);
  if (entry == nullptr) reject("cannot load MPI: {}", dlerror());
  return reinterpret_cast<JoinWorld*>(entry);
}

struct Seat {
  std::array<char, 256> host{};
  cpu_set_t cores{};
};

}  // namespace

bool is_launched() {
  return launched_count().value_or(is_set("PMIX_RANK") ? 2 : 1) > 1;
}

std::string mpi_launcher() {
  std::string program = PACELINE_MPIEXEC;
  if (program.empty())
    reject("this build has no MPI, so its workers can only be simulated, with --simulate");
  return program;
}

std::optional<int> worker_rank() {
  return joined != nullptr ? std::optional(joined->everyone().rank()) : std::nullopt;
}

int join_workers(const Workers& workers) {
  if (is_launched() && joined == nullptr) join_launched_workers(workers.timeout_seconds);
  return worker_rank().value_or(0);
}

bool failed_together() {
  constexpr double kPatienceSeconds = 5;
  return joined == nullptr || joined->meet(kPatienceSeconds);
}

void leave_workers() {
  if (joined != nullptr) std::exchange(joined, nullptr)->leave();
}

void abort_workers(int status) {
  if (joined != nullptr) joined->abort(status);
}

Communicator& join_launched_workers(double timeout_seconds) {
  if (joined == nullptr) joined = load_module()(timeout_seconds);
  if (joined == nullptr) reject("this MPI lacks MPI_THREAD_MULTIPLE, which Paceline needs");
  Communicator& everyone = joined->everyone();
  log::set_worker(everyone.rank());
  if (const int count = launched_count().value_or(everyone.size()); count != everyone.size()) {
    reject(
        "the launcher started {} processes, but MPI joined {}. Use the launcher of the MPI that "
        "Paceline was built with, {}, or srun --mpi=pmix",
        count, everyone.size(), mpi_launcher());
  }
  // This pairs with the sum by which a worker leaves.
  if (holds_on_any(everyone, false)) fail("a worker has ended, so the others cannot go on");
  return everyone;
}

void undo_default_pinning() {
  if (!is_set("OMPI_MCA_orte_bound_at_launch")) return;
  for (const char* choice :
       {"OMPI_MCA_hwloc_base_binding_policy", "OMPI_MCA_rmaps_base_mapping_policy",
        "OMPI_MCA_hwloc_base_cpu_list", "OMPI_MCA_orte_rankfile"}) {
    if (is_set(choice)) return;
  }
  cpu_set_t launchers;
  if (sched_getaffinity(getppid(), sizeof launchers, &launchers) == 0)
    sched_setaffinity(0, sizeof launchers, &launchers);
}

Neighbours count_neighbours(Communicator& workers) {
  Seat own;
  gethostname(own.host.data(), own.host.size() - 1);
  sched_getaffinity(0, sizeof own.cores, &own.cores);
  Neighbours found{0, 0};
  std::vector<Seat> seats = gather_values(workers, own);
  for (int rank = 0; rank < workers.size(); ++rank) {
    Seat& other = seats[rank];
    if (other.host != own.host) continue;
    if (rank == workers.rank()) found.place = found.on_host;
    CPU_AND(&other.cores, &other.cores, &own.cores);
    ++found.on_host;
    found.on_cores += CPU_COUNT(&other.cores) > 0 ? 1 : 0;
  }
  found.on_cores = std::max(found.on_cores, 1);
  return found;
}

}  // namespace paceline
