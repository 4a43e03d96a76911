#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace paceline {

/// Values in the canonical layout, which is PyTorch's.
struct Tensor {
  std::vector<int64_t> shape;
  std::vector<float> values;

  bool operator==(const Tensor&) const = default;
};

/// Tensors by their names in the matching torch.nn.Sequential, such as "0.weight".
using Tensors = std::map<std::string, Tensor>;

}  // namespace paceline
