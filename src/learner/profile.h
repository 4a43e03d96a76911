#pragma once

#include <string>
#include <vector>

#include "learner/learner.h"

// What a back end tells `inspect` and `bench`.

namespace paceline {

struct PhaseSummary {
  /// "samples", "columns" or "rows" on the CPU, and "card" on one.
  std::string split;
  /// Such as "forward 0 conv+max_pool+relu" or "backward 3 conv+max_pool+relu (sparse)".
  std::vector<std::string> ops;
};

/// How a training step would run.
struct PlanSummary {
  int threads = 1;
  /// The most samples that a thread, or a card, takes through a phase together.
  int tile = 1;
  std::vector<PhaseSummary> phases;
  /// The host's, for weights, gradients, activations and scratch; not the optimizer's state or the
  /// data.
  double memory_bytes = 0;
  /// The size of the learner's gradients, and so of each slot of optimizer state.
  double gradient_bytes = 0;
  /// All that it takes on a card, but the data.
  double card_bytes = 0;
};

struct OpProfile {
  std::string name;
  /// On the CPU, the mean over the threads, so that all ops add up to the elapsed time.
  double seconds = 0;
  /// Of the products really computed: skipped zeros and padding lanes do not count.
  double flops = 0;
  Precision precision = Precision::kFp32;
};

class ProfilingLearner : public Learner {
 public:
  /// Like `train`, but slower, and says where the time went. The entries are the plan's ops in
  /// order, then any overheads.
  virtual std::vector<OpProfile> profile(std::span<const Step> steps) = 0;
};

}  // namespace paceline
