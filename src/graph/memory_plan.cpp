#include "graph/memory_plan.h"

#include <map>

namespace paceline {
namespace {

struct Lifetime {
  Use use;
  /// Counted in tasks over the whole plan.
  int first_task = 0;
  int last_task = 0;
  /// The last phase that wrote it afresh, and whether a later one used that.
  size_t written_in = 0;
  bool outlives_phase = false;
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
        if (is_new) lifetimes.push_back({.use = use, .first_task = now});
        Lifetime& lifetime = lifetimes[entry->second];
        if (is_new || computes(task, use)) lifetime.written_in = phase;
        lifetime.outlives_phase |=
            lifetime.written_in != phase || phases[phase].split != Split::kSamples;
        lifetime.last_task = now;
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
    const Region wanted{footprint_of(node, array), lifetime.outlives_phase};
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
