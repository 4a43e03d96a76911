#include "cpu/storage.h"

#include "cpu/layout.h"
#include "graph/graph.h"

namespace paceline::cpu {
namespace {

/// Whether lanes along the inputs take clearly fewer multiplies than lanes along the outputs.
bool is_narrow(int64_t outputs, const Layout& input, int lanes) {
  // Summing a vector's lanes costs about this many multiplies.
  constexpr int64_t kLaneSum = 6;
  const int64_t along_inputs =
      outputs * (divide_up(input.shape.pixels() * input.pitch, lanes) + kLaneSum);
  const int64_t along_outputs = input.shape.size() * divide_up(outputs, lanes);
  return !input.has_border() && 5 * along_inputs < 4 * along_outputs;
}

Method choose_method(const Node& node, const Layout& input, int64_t weights, const Kernels& kernels,
                     const Tuning& tuning) {
  if (node.layer.type == LayerType::kDense) {
    if (weights >= tuning.wide_weights) return Method::kWide;
    return is_narrow(node.shape.channels, input, kernels.lanes) ? Method::kNarrow : Method::kDense;
  }
  const bool tight = input.pitch % kernels.lanes != 0;
  if (tight) return node.pool_size() == 4 ? Method::kWinner : Method::kDense;
  // The sparse product loads once for each multiply, so it pays only if most gradients are zero.
  return node.pool_size() >= 4 ? Method::kSparse : Method::kDense;
}

}  // namespace

Storage::Storage(const Network& network, const Kernels& kernels, const Tuning& tuning)
    : slots(network.parameters.size()), filters(network.parameters.size()) {
  const Graph graph = build_graph(network, Mode::kTraining);
  const std::vector<Layout> layouts = plan_layouts(graph, kernels.lanes);
  for (const Node& node : graph) {
    if (node.kind != NodeKind::kConv) continue;
    const int weight = node.parameters.front();
    const Layout& input = layouts[node.inputs.front().node];
    const Method method =
        choose_method(node, input, network.parameters[weight].size(), kernels, tuning);
    filters[weight] = {
        method,
        Filters(node, input, method == Method::kSparse || method == Method::kNarrow, kernels)};
  }

  const auto place = [&](bool trainable, bool wide) {
    for (size_t index = 0; index < slots.size(); ++index) {
      const Parameter& parameter = network.parameters[index];
      const std::optional<FilterStorage>& stored = filters[index];
      if (parameter.trainable() != trainable) continue;
      if ((stored && stored->method == Method::kWide) != wide) continue;
      const int64_t floats =
          round_up(stored ? stored->filters.stored().size() : parameter.size(), kLine);
      slots[index] = {parameter.name,
                      parameter.shape,
                      static_cast<size_t>(size),
                      static_cast<size_t>(floats),
                      parameter.rate_multiplier,
                      parameter.decay_multiplier};
      size += floats;
    }
    return size;
  };
  summed_size = place(/*trainable=*/true, /*wide=*/false);
  trainable_size = place(/*trainable=*/true, /*wide=*/true);
  place(/*trainable=*/false, /*wide=*/false);
}

}  // namespace paceline::cpu
