/// @file
/// Weights, by name.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace paceline {

/// Values in the canonical layout, which is PyTorch's.
struct Tensor {
  /// The size of each axis.
  std::vector<int64_t> shape;
  /// With the last axis running fastest.
  std::vector<float> values;

  /// Compares the shape and every value.
  bool operator==(const Tensor&) const = default;
};

/// Tensors by their names in the matching torch.nn.Sequential, such as "0.weight".
using Tensors = std::map<std::string, Tensor>;

}  // namespace paceline
