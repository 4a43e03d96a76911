#pragma once

#include <memory>
#include <optional>

#include "api/setup.h"
#include "model/starting_weights.h"

namespace paceline {

/// One worker's learner with its starting weights, its optimizer, and its strategy.
class Engine {
 public:
  /// Every worker makes one. Any weights of `start` are read by the first. Throws InputError
  /// if that does not fit, or if the workers do not all have the same job.
  Engine(const Setup& setup, Communicator& peers, const Start& start = {});

  /// This worker's own.
  Learner& learner() const { return *learner_; }
  Job job();

  /// Nothing for a lone worker with the default strategy. Every worker calls it.
  std::optional<ParallelReport> parallel_report(const Workers& asked);

 private:
  const Setup& setup_;
  std::unique_ptr<Learner> learner_;
  Optimizer optimizer_;
  std::optional<Ensemble> ensemble_;
};

}  // namespace paceline
