#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "cpu/cpu.h"
#include "cpu/filters.h"
#include "graph/network.h"
#include "learner/learner.h"

namespace paceline::cpu {

/// How a conv or dense layer finds its gradients. It follows from shapes alone.
enum class Method {
  /// Matrix products over all of the output's gradient.
  kDense,
  /// Under a max pool: products over lists of the non-zero gradients.
  kSparse,
  /// A first layer under a pool of four places: each lane picks its winner's pixel.
  kWinner,
  /// A dense layer of few outputs: lanes are its inputs.
  kNarrow,
  /// A large dense layer: matrix products split by columns over the whole batch.
  kWide,
};

struct FilterStorage {
  Method method;
  Filters filters;
};

/// Where a network's tensors lie in the learner's flat arrays, for training and inference alike.
/// First come those whose gradient each thread sums for itself, then those of wide layers, then
/// the running statistics.
struct Storage {
  Storage(const Network& network, const Kernels& kernels, const Tuning& tuning);

  /// Both are indexed like Network::parameters.
  std::vector<TensorSlot> slots;
  std::vector<std::optional<FilterStorage>> filters;

  int64_t summed_size = 0;
  int64_t trainable_size = 0;
  int64_t size = 0;
};

}  // namespace paceline::cpu
