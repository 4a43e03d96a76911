#include "graph/recompute.h"

#include <algorithm>

#include "graph/uses.h"

namespace paceline {
namespace {

bool is_cheap_batch_norm(const Node& node) {
  return node.kind == NodeKind::kBatchNorm && node.needs_gradient &&
         (node.activation == Activation::kNone || node.activation == Activation::kRelu);
}

bool reads(const Graph& graph, const Task& task, int node) {
  const std::vector<Use> uses = uses_of(graph, task);
  return task.node != node && std::ranges::count(uses, Use{node, Array::kValue}) > 0;
}

/// Tasks can be added only to a phase that is split by samples, in the node's own stage.
bool can_recompute(const Graph& graph, const std::vector<Phase>& phases, int node, Range stage) {
  for (const Phase& phase : phases) {
    for (const Task& task : phase.tasks) {
      const bool fits =
          phase.split == Split::kSamples && stage.contains(task.node) == stage.contains(node);
      if (!fits && reads(graph, task, node)) return false;
    }
  }
  return true;
}

void compute_on_demand(const Graph& graph, std::vector<Task>& tasks, int node) {
  std::erase_if(tasks, [&](const Task& task) { return computes(task, {node, Array::kValue}); });
  const auto reader =
      std::ranges::find_if(tasks, [&](const Task& task) { return reads(graph, task, node); });
  if (reader == tasks.end()) return;
  tasks.insert(reader, {node, reader->pass <= Pass::kForward ? Pass::kForward : Pass::kRecompute});
}

}  // namespace

void recompute_batch_norms(const Graph& graph, std::vector<Phase>& phases, Range stage) {
  // From the end, since a task that is added may itself read an earlier batch norm.
  for (auto node = static_cast<int>(graph.size()) - 1; node > 0; --node) {
    if (!is_cheap_batch_norm(graph[node]) || !can_recompute(graph, phases, node, stage)) continue;
    for (Phase& phase : phases) compute_on_demand(graph, phase.tasks, node);
  }
  std::erase_if(phases, [](const Phase& phase) { return phase.tasks.empty(); });
}

}  // namespace paceline
