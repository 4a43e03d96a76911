#include "graph/uses.h"

namespace paceline {
namespace {

bool backward_reads_input(const Node& node) {
  return node.kind == NodeKind::kConv || node.kind == NodeKind::kBatchNorm ||
         node.activation == Activation::kGelu;
}

/// Batch norm works its output out again from its input, which it reads anyway.
bool backward_reads_output(const Node& node) {
  return node.activation != Activation::kNone && node.activation != Activation::kGelu &&
         node.kind != NodeKind::kBatchNorm;
}

std::vector<Use> forward_uses(const Graph& graph, int index) {
  const Node& node = graph[index];
  const int first = node.inputs.empty() ? -1 : node.inputs.front().node;
  std::vector<Use> uses;
  if (first >= 0) uses.push_back({first, Array::kValue});
  if (node.kind == NodeKind::kAdd) uses.push_back({node.inputs.back().node, Array::kValue});
  if (node.kind != NodeKind::kOutput) {
    uses.push_back({index, Array::kValue});
  } else if (graph[first].needs_gradient) {
    uses.push_back({first, Array::kGradient});
  }
  return uses;
}

std::vector<Use> backward_uses(const Graph& graph, const Task& task) {
  const Node& node = graph[task.node];
  std::vector<Use> uses;
  for (const Edge& input : node.inputs) {
    if (backward_reads_input(node)) uses.push_back({input.node, Array::kValue});
    if (task.pass != Pass::kBackward) break;
    if (graph[input.node].needs_gradient) uses.push_back({input.node, Array::kGradient});
  }
  if (backward_reads_output(node)) uses.push_back({task.node, Array::kValue});
  uses.push_back({task.node, Array::kGradient});
  return uses;
}

}  // namespace

std::vector<Use> uses_of(const Graph& graph, const Task& task) {
  const Node& node = graph[task.node];
  if (task.pass == Pass::kMerge || task.pass == Pass::kMergeBackward) return {};
  if (task.pass == Pass::kGather) return {{node.inputs.back().node, Array::kValue}};
  std::vector<Use> uses =
      task.pass <= Pass::kRecompute ? forward_uses(graph, task.node) : backward_uses(graph, task);
  if (node.pool_size() > 1 || node.kind == NodeKind::kMaxPool) {
    uses.push_back({task.node, Array::kWinners});
  }
  return uses;
}

bool computes(const Task& task, Use use) {
  return use == Use{task.node, Array::kValue} &&
         (task.pass == Pass::kForward || task.pass == Pass::kRecompute);
}

}  // namespace paceline
