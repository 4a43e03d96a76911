#pragma once

#include <span>
#include <vector>

#include "graph/network.h"
#include "learner/learner.h"

namespace paceline::cuda {

/// Where a network's tensors lie in the flat arrays: the trainable ones first. Filters have their
/// channels last, as the values that they meet do.
class Storage {
 public:
  /// Throws InputError if kernels could not index them.
  explicit Storage(const Network& network);

  /// Indexed like Network::parameters.
  const std::vector<TensorSlot>& slots() const { return slots_; }
  int trainable_size() const { return trainable_size_; }
  int size() const { return size_; }

  void pack(size_t slot, std::span<const float> canonical, std::span<float> own) const;
  void unpack(size_t slot, std::span<const float> own, std::span<float> canonical) const;

 private:
  /// Calls `action(canonical index, own index)` for each value of that tensor.
  template <class Action>
  void for_values(size_t slot, int64_t count, const Action& action) const;

  std::vector<TensorSlot> slots_;
  /// Of one filter of each tensor. For a vector, a single value.
  std::vector<Shape> filters_;
  int trainable_size_ = 0;
  int size_ = 0;
};

}  // namespace paceline::cuda
