#include "cpu/stage.h"

#include "cpu/executor.h"

namespace paceline::cpu {
namespace {

/// Has the plan of the whole net, and runs its own phases of it. So both sides of a cut lay its
/// arrays out alike, and the other stages' memory, being untouched, costs nothing.
class CpuStage final : public Stage {
 public:
  CpuStage(const Model& model, Range nodes, float* weights, float* gradients)
      : nodes_(nodes), executor_(model, Mode::kTraining, weights, gradients, nodes) {}

  std::span<float> values(End end, int64_t samples) override {
    const Port* port = port_at(end);
    return port != nullptr ? executor_.array(port->value, samples) : std::span<float>();
  }

  std::span<float> gradients(End end, int64_t samples) override {
    const Port* port = port_at(end);
    return port != nullptr && port->needs_gradient ? executor_.array(port->gradient, samples)
                                                   : std::span<float>();
  }

  Tally forward(const Batch& batch, Reducer* reducer) override {
    return executor_.run_part(Executor::Part::kForward, batch, reducer);
  }

  void backward(const Batch& batch, Reducer* reducer) override {
    executor_.run_part(Executor::Part::kBackward, batch, reducer);
  }

 private:
  const Port* port_at(End end) const {
    const int64_t after = end == End::kInput ? nodes_.begin : nodes_.end;
    const Plan& plan = executor_.plan();
    return after > 0 && after < std::ssize(plan.graph()) ? &plan.port(after - 1) : nullptr;
  }

  Range nodes_;
  Executor executor_;
};

/// In multiply-adds, of which moving a value costs about ten.
double cost_of(const Node& node, const Network& network) {
  const auto moving = 10 * static_cast<double>(node.shape.size());
  if (node.kind != NodeKind::kConv) return moving;
  const auto weights = static_cast<double>(network.parameters[node.parameters.front()].size());
  return moving + weights * static_cast<double>(node.shape.pixels() * node.pool_size());
}

}  // namespace

std::vector<Piece> pieces_of(const Model& model) {
  const Graph graph = build_graph(model.network, Mode::kTraining);
  std::vector<Piece> pieces;
  for (const Range nodes : uncuttable_runs(graph)) {
    Piece& piece = pieces.emplace_back();
    piece.name = graph[std::max<int64_t>(nodes.begin, 1)].name;
    for (const Node& node : std::span(graph).subspan(nodes.begin, nodes.size())) {
      piece.cost += cost_of(node, model.network);
      piece.slots.insert(piece.slots.end(), node.parameters.begin(), node.parameters.end());
    }
  }
  return pieces;
}

std::unique_ptr<Stage> make_stage(const Model& model, Range pieces, float* weights,
                                  float* gradients) {
  const std::vector<Range> runs = uncuttable_runs(build_graph(model.network, Mode::kTraining));
  return std::make_unique<CpuStage>(
      model, Range{runs[pieces.begin].begin, runs[pieces.end - 1].end}, weights, gradients);
}

}  // namespace paceline::cpu
