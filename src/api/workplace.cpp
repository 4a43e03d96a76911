#include "api/workplace.h"

#include <algorithm>

#include "api/runtime.h"
#include "base/error.h"
#include "comm/launcher.h"
#include "comm/simulation.h"

namespace paceline {

Workplace::Workplace(const Compute& compute, const LearnerFactory& custom)
    : link_(compute.workers.link) {
  const Workers& asked = compute.workers;
  require_valid(asked);
  undo_default_pinning();
  placement_ = {thread_count(compute), asked.count.value_or(asked.stages), asked.stages};
  const Backend backend(compute, custom);
  if (is_launched()) {
    if (asked.simulate) reject("--simulate runs in one process, so start it without a launcher");
    launched_ = &join_launched_workers(asked.timeout_seconds);
    placement_.workers = launched_->size();
    placement_.has_first = launched_->rank() == 0;
    if (asked.count.value_or(placement_.workers) != placement_.workers) {
      reject("--workers is {}, but the launcher started {}; leave it out", *asked.count,
             placement_.workers);
    }
    const Neighbours neighbours = count_neighbours(*launched_);
    placement_.on_host = neighbours.on_host;
    placement_.place = neighbours.place;
    if (!compute.threads)
      placement_.threads = std::max(1, placement_.threads / neighbours.on_cores);
  } else if (asked.simulate) {
    if (compute.threads.value_or(1) != 1)
      reject("a simulated worker has one thread, so leave out --threads");
    placement_.threads = 1;
    placement_.on_host = placement_.workers;
  } else if (placement_.workers > 1) {
    reject("{} workers need a launcher such as mpirun, unless they are simulated",
           placement_.workers);
  }
  placement_.backend = backend.opened(placement_.place);
}

void Workplace::run_each(const std::function<void(Communicator&)>& work) const {
  launched_ != nullptr ? work(*launched_) : simulate_workers(placement_.workers, link_, work);
}

}  // namespace paceline
