#pragma once

#include <vector>

#include "base/team.h"
#include "graph/graph.h"

namespace paceline {

/// The parts of a node's work, in the order in which they run.
enum class Pass {
  /// Sums over each thread's samples, and their total: batch norm's statistics.
  kGather,
  kMerge,
  kForward,
  /// Likewise for what the backward pass needs of the whole batch.
  kGatherBackward,
  kMergeBackward,
  kBackward,
};

/// How a phase is shared among threads.
enum class Split {
  /// Each thread takes a few of its samples at a time through all the phase's tasks.
  kSamples,
  /// Each thread takes some of one layer's columns for the whole batch.
  kColumns,
  /// The first thread does it.
  kNone,
};

struct Task {
  int node = 0;
  Pass pass = Pass::kForward;
};

/// Tasks between two barriers.
struct Phase {
  Split split = Split::kSamples;
  std::vector<Task> tasks;
};

/// The forward pass and, in training, the backward pass that follows from it. `by_columns` says
/// for each node whether the back end splits it by columns. No phase has nodes both of `stage` and
/// outside it.
std::vector<Phase> plan_phases(const Graph& graph, Mode mode, const std::vector<bool>& by_columns,
                               Range stage = {});

/// Cuts the nodes wherever a single value passes. The input and the loss stay with a neighbour.
std::vector<Range> uncuttable_runs(const Graph& graph);

}  // namespace paceline
