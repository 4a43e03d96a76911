#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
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

/// Lets several sets of tensors share one file.
inline void add_prefixed(Tensors& all, std::string_view prefix, Tensors&& added) {
  for (auto& [name, tensor] : added) all[std::string(prefix) + name] = std::move(tensor);
}

/// The reverse, which takes them out of `all`.
inline Tensors take_prefixed(Tensors& all, std::string_view prefix) {
  Tensors taken;
  auto next = all.lower_bound(std::string(prefix));
  for (; next != all.end() && next->first.starts_with(prefix); next = all.erase(next)) {
    taken[next->first.substr(prefix.size())] = std::move(next->second);
  }
  return taken;
}

}  // namespace paceline
