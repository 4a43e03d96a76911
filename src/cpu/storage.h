#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "cpu/cpu.h"
#include "cpu/filters.h"
#include "cpu/methods.h"
#include "graph/network.h"
#include "learner/learner.h"

namespace paceline::cpu {

struct FilterStorage {
  Method method;
  Filters filters;
};

/// Where a network's tensors lie in the learner's flat arrays, for training and inference alike.
/// First come those whose gradient each thread sums for itself, then those of wide layers, then
/// the running statistics.
struct Storage {
  /// It depends neither on the threads nor on whether bf16 is native, in which workers may differ.
  Storage(const Network& network, const Kernels& kernels, const Options& options);

  /// Both are indexed like Network::parameters.
  std::vector<TensorSlot> slots;
  std::vector<std::optional<FilterStorage>> filters;

  int64_t summed_size = 0;
  int64_t trainable_size = 0;
  int64_t size = 0;
};

}  // namespace paceline::cpu
