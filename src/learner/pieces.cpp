#include "learner/pieces.h"

#include "graph/phases.h"

namespace paceline {
namespace {

/// In multiply-adds, of which moving a value costs about ten.
double cost_of(const Node& node, const Network& network) {
  return 10 * static_cast<double>(node.shape.size()) + multiply_adds(node, network);
}

}  // namespace

std::vector<Piece> pieces_of(const Network& network) {
  const Graph graph = build_graph(network, Mode::kTraining);
  std::vector<Piece> pieces;
  for (const Range nodes : uncuttable_runs(graph)) {
    Piece& piece = pieces.emplace_back();
    piece.name = graph[std::max<int64_t>(nodes.begin, 1)].name;
    for (const Node& node : std::span(graph).subspan(nodes.begin, nodes.size())) {
      piece.cost += cost_of(node, network);
      piece.slots.insert(piece.slots.end(), node.parameters.begin(), node.parameters.end());
    }
  }
  return pieces;
}

Range nodes_of(const Network& network, Range pieces) {
  const std::vector<Range> runs = uncuttable_runs(build_graph(network, Mode::kTraining));
  return {runs[pieces.begin].begin, runs[pieces.end - 1].end};
}

}  // namespace paceline
