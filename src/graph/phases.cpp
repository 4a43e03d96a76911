#include "graph/phases.h"

#include <algorithm>
#include <utility>

namespace paceline {

std::vector<Phase> plan_phases(const Graph& graph, Mode mode, const std::vector<bool>& by_columns,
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
    return graph[node].kind == NodeKind::kBatchNorm && mode == Mode::kTraining;
  };
  const auto split_of = [&](int node) {
    return by_columns[node] ? Split::kColumns : Split::kSamples;
  };

  const int output = static_cast<int>(graph.size()) - 1;
  for (int node = 0; node <= output; ++node) {
    if (needs_statistics(node)) {
      add(Split::kSamples, node, Pass::kGather);
      add(Split::kNone, node, Pass::kMerge);
    }
    add(split_of(node), node, Pass::kForward);
  }
  // The loss has written the gradient of the logits in its forward pass.
  for (int node = output - 1; node > 0; --node) {
    if (!graph[node].needs_gradient) continue;
    if (needs_statistics(node) || by_columns[node]) {
      add(Split::kSamples, node, Pass::kGatherBackward);
    }
    if (needs_statistics(node)) add(Split::kNone, node, Pass::kMergeBackward);
    add(split_of(node), node, Pass::kBackward);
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
