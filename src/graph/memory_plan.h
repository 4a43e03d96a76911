#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <vector>

#include "graph/uses.h"

namespace paceline {

/// What a back end needs of an array's memory. Only arrays with equal needs share any.
struct Footprint {
  /// In floats.
  int64_t sample_size = 0;
  /// Non-zero keeps the array's memory for arrays with the same number, because they rely on parts
  /// of it, such as a border, staying zero.
  int64_t zeros_id = 0;

  bool operator==(const Footprint&) const = default;
};

/// Memory that holds one array after another.
struct Region {
  Footprint footprint;
  /// Holds the whole batch, because its arrays outlive a phase. Otherwise each thread has its own,
  /// for the samples in hand.
  bool whole_batch = false;
};

struct MemoryPlan {
  std::vector<Region> regions;
  /// By node, then by Array: the index of its region, or -1 if no task uses it.
  std::vector<std::array<int, 3>> assignments;

  int region_of(int node, Array array) const { return assignments[node][static_cast<int>(array)]; }
};

/// Gives each array a region, reusing those whose last reader has run.
MemoryPlan plan_memory(const Graph& graph, const std::vector<Phase>& phases,
                       const std::function<Footprint(int node, Array array)>& footprint_of);

}  // namespace paceline
