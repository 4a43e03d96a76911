#pragma once

#include <span>

namespace paceline {

/// Joins a learner to its peers during Learner::gradient. Calls come on the thread that called
/// `gradient`, in the same order on every peer, also on one that has no samples.
class Reducer {
 public:
  virtual ~Reducer() = default;

  /// Replaces `values` by their sum over all peers, before it returns. Batch norm uses it.
  virtual void sum(std::span<double> values) = 0;

  /// This part of the learner's gradients is final and may travel while the backward pass goes on.
  /// The buckets of one step cover the gradients exactly once.
  virtual void ready(std::span<float> bucket) = 0;
};

}  // namespace paceline
