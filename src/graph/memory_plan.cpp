#include "graph/memory_plan.h"

#include <map>
#include <utility>

namespace paceline {
namespace {

using Use = std::pair<int, Array>;

bool backward_reads_input(const Node& node) {
  return node.kind == NodeKind::kConv || node.kind == NodeKind::kMaxPool ||
         node.kind == NodeKind::kBatchNorm || node.activation == Activation::kGelu;
}

/// Batch norm works its output out again from its input, which it reads anyway.
bool backward_reads_output(const Node& node) {
  return node.activation != Activation::kNone && node.activation != Activation::kGelu &&
         node.kind != NodeKind::kBatchNorm;
}

/// The arrays that a task reads or writes.
std::vector<Use> uses_of(const Graph& graph, const Task& task) {
  if (task.pass == Pass::kMerge || task.pass == Pass::kMergeBackward) return {};
  const Node& node = graph[task.node];
  const bool backward = task.pass >= Pass::kGatherBackward;
  const bool is_output = node.kind == NodeKind::kOutput;
  std::vector<Use> uses;
  for (const Edge& input : node.inputs) {
    if (!backward || backward_reads_input(node)) uses.emplace_back(input.node, Array::kValue);
    if ((task.pass == Pass::kBackward || is_output) && graph[input.node].needs_gradient) {
      uses.emplace_back(input.node, Array::kGradient);
    }
  }
  if (backward ? backward_reads_output(node) : task.pass == Pass::kForward && !is_output) {
    uses.emplace_back(task.node, Array::kValue);
  }
  if (backward) uses.emplace_back(task.node, Array::kGradient);
  if (node.pool_size() > 1) uses.emplace_back(task.node, Array::kWinners);
  return uses;
}

struct Lifetime {
  Use use;
  /// Counted in tasks over the whole plan.
  int first_task = 0;
  int last_task = 0;
  size_t first_phase = 0;
  size_t last_phase = 0;
};

/// In the order of first use.
std::vector<Lifetime> lifetimes_of(const Graph& graph, const std::vector<Phase>& phases) {
  std::vector<Lifetime> lifetimes;
  std::map<Use, size_t> indices;
  int now = 0;
  for (size_t phase = 0; phase < phases.size(); ++phase) {
    for (const Task& task : phases[phase].tasks) {
      for (const Use& use : uses_of(graph, task)) {
        const auto [entry, is_new] = indices.emplace(use, lifetimes.size());
        if (is_new) lifetimes.push_back({.use = use, .first_task = now, .first_phase = phase});
        lifetimes[entry->second].last_task = now;
        lifetimes[entry->second].last_phase = phase;
      }
      ++now;
    }
  }
  return lifetimes;
}

}  // namespace

// Arrays in one region have the same size per sample. So a thread that starts on the next array
// while another is still at the previous one, earlier in the phase, touches only its own samples.
MemoryPlan plan_memory(const Graph& graph, const std::vector<Phase>& phases,
                       const std::function<Footprint(int node, Array array)>& footprint_of) {
  MemoryPlan plan;
  plan.assignments.assign(graph.size(), {-1, -1, -1});
  std::vector<int> busy_until;
  for (const Lifetime& lifetime : lifetimes_of(graph, phases)) {
    const auto [node, array] = lifetime.use;
    const Region wanted{footprint_of(node, array), lifetime.first_phase != lifetime.last_phase};
    size_t region = 0;
    while (region < plan.regions.size() &&
           (busy_until[region] >= lifetime.first_task ||
            plan.regions[region].footprint != wanted.footprint ||
            plan.regions[region].whole_batch != wanted.whole_batch)) {
      ++region;
    }
    if (region == plan.regions.size()) {
      plan.regions.push_back(wanted);
      busy_until.push_back(0);
    }
    busy_until[region] = lifetime.last_task;
    plan.assignments[node][static_cast<int>(array)] = static_cast<int>(region);
  }
  return plan;
}

}  // namespace paceline
