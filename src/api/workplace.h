#pragma once

#include <functional>
#include <utility>

#include "api/backend.h"
#include "comm/communicator.h"
#include "paceline/runtime.h"

namespace paceline {

/// How a job is spread out.
struct Placement {
  /// Of each worker.
  int threads = 1;
  int workers = 1;
  int stages = 1;
  /// The workers that share this machine's memory.
  int on_host = 1;
  /// This process's among those, which picks its card.
  int place = 0;
  /// Whether the first worker is in this process.
  bool has_first = true;
  /// With the card of this process's first worker, if it is to train on one.
  Backend backend;
};

/// The workers of one call: this process alone, simulated ones, or a launcher's.
class Workplace {
 public:
  /// Joins the launcher's workers, if there are any. Throws InputError if `compute` is wrong.
  explicit Workplace(const Compute& compute, const LearnerFactory& custom = {});

  const Placement& placement() const { return placement_; }

  /// Calls `work` for each worker in this process, and returns the result of the first of those.
  template <class Work>
  auto run(const Work& work) const {
    decltype(work(*launched_)) result;
    run_each([&](Communicator& peers) {
      auto own = work(peers);
      if (launched_ != nullptr || peers.rank() == 0) result = std::move(own);
    });
    return result;
  }

 private:
  void run_each(const std::function<void(Communicator&)>& work) const;

  Link link_;
  Communicator* launched_ = nullptr;
  Placement placement_;
};

}  // namespace paceline
