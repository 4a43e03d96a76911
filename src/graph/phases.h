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
  /// The forward pass again, for a value that the backward pass needs and that was not kept.
  kRecompute,
  /// Likewise for what the backward pass needs of the whole batch.
  kGatherBackward,
  kMergeBackward,
  kBackward,
  /// The gradient of a conv's weights, where that is apart from the rest of its backward pass.
  kWeights,
};

/// How a phase is shared among threads.
enum class Split {
  /// Each thread takes a few of its samples at a time through all the phase's tasks.
  kSamples,
  /// Each thread takes some of one layer's columns or channels for the whole batch.
  kColumns,
  /// Each thread takes some of the rows of one layer's images, where samples are too few to share.
  kRows,
};

/// How a back end shares out one node's work.
struct Sharing {
  Split split = Split::kSamples;
  /// Whether its weights' gradient is found by columns, after all else.
  bool weights_apart = false;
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

/// The forward pass and, in training, the backward pass that follows from it. `sharing` has an
/// entry for each node. No phase has nodes both of `stage` and outside it.
std::vector<Phase> plan_phases(const Graph& graph, const std::vector<Sharing>& sharing,
                               Range stage = {});

/// Cuts the nodes wherever a single value passes. The input and the loss stay with a neighbour.
std::vector<Range> uncuttable_runs(const Graph& graph);

}  // namespace paceline
