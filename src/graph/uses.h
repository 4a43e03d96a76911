#pragma once

#include <compare>
#include <vector>

#include "graph/phases.h"

namespace paceline {

/// The arrays that belong to a node.
enum class Array {
  kValue,
  kGradient,
  /// Which place of each window won a max pool.
  kWinners,
};

struct Use {
  int node = 0;
  Array array = Array::kValue;

  auto operator<=>(const Use&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm.
};

/// The arrays that a task reads or writes.
std::vector<Use> uses_of(const Graph& graph, const Task& task);

/// Whether the task writes that array afresh.
bool computes(const Task& task, Use use);

}  // namespace paceline
