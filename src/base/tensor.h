#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "paceline/tensor.h"

namespace paceline {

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
