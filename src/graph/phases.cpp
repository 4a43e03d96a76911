#include "graph/phases.h"

#include <algorithm>
#include <utility>

namespace paceline {

std::vector<Phase> plan_phases(const Graph& graph, const std::vector<Sharing>& sharing,
                               Range stage) {
  std::vector<Phase> phases;
  const auto add = [&](Split split, int node, Pass pass) {
    if (phases.empty() || split != Split::kSamples || phases.back().split != Split::kSamples ||
        stage.contains(node) != stage.contains(phases.back().tasks.back().node)) {
      phases.push_back({split, {}});
    }
    phases.back().tasks.push_back({node, pass});
  };
  const auto needs_statistics = [&](int node) {
    return graph[node].kind == NodeKind::kBatchNorm && graph[node].needs_gradient;
  };
  const auto gather_split = [&](int node) {
    return sharing[node].split == Split::kRows ? Split::kRows : Split::kSamples;
  };

  const int output = static_cast<int>(graph.size()) - 1;
  for (int node = 0; node <= output; ++node) {
    if (needs_statistics(node)) {
      add(gather_split(node), node, Pass::kGather);
      add(Split::kColumns, node, Pass::kMerge);
    }
    add(sharing[node].split, node, Pass::kForward);
  }
  // The loss has written the gradient of the logits in its forward pass.
  for (int node = output - 1; node > 0; --node) {
    if (!graph[node].needs_gradient) continue;
    const Split split = sharing[node].split;
    if (needs_statistics(node) || split == Split::kColumns) {
      add(gather_split(node), node, Pass::kGatherBackward);
    }
    if (needs_statistics(node)) add(Split::kColumns, node, Pass::kMergeBackward);
    add(split, node, Pass::kBackward);
  }
  // Last, so that the phases before are not cut, and keep their tiles in the cache.
  for (int node = output - 1; node > 0; --node) {
    if (graph[node].needs_gradient && sharing[node].weights_apart) {
      add(Split::kColumns, node, Pass::kWeights);
    }
  }
  return phases;
}

std::vector<Range> uncuttable_runs(const Graph& graph) {
  const auto size = static_cast<int>(graph.size());
  std::vector<Range> runs;
  int end = size;
  // The earliest node that any from `node` on reads.
  int earliest = size;
  for (int node = size - 1; node > 1; --node) {
    for (const Edge& input : graph[node].inputs) earliest = std::min(earliest, input.node);
    if (node == size - 1 || earliest < node - 1) continue;
    runs.push_back({node, std::exchange(end, node)});
  }
  runs.push_back({0, end});
  std::ranges::reverse(runs);
  return runs;
}

}  // namespace paceline
