#include "graph/phases.h"

namespace paceline {

std::vector<Phase> plan_phases(const Graph& graph, Mode mode, const std::vector<bool>& by_columns) {
  std::vector<Phase> phases;
  const auto add = [&](Split split, int node, Pass pass) {
    if (phases.empty() || split != Split::kSamples || phases.back().split != Split::kSamples) {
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

}  // namespace paceline
