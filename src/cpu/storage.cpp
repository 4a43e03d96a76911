#include "cpu/storage.h"

#include "cpu/layout.h"
#include "graph/graph.h"

namespace paceline::cpu {

Storage::Storage(const Network& network, const Kernels& kernels, const Options& options)
    : slots(network.parameters.size()), filters(network.parameters.size()) {
  const Graph graph = build_graph(network, Mode::kTraining);
  const std::vector<Layout> layouts = plan_layouts(graph, kernels.lanes);
  constexpr int kTypicalThreads = 2;
  for (const Node& node : graph) {
    if (node.kind != NodeKind::kConv) continue;
    const int weight = node.parameters.front();
    const Layout& input = layouts[node.inputs.front().node];
    const Method method = MethodChoice{node,
                                       input,
                                       kernels,
                                       options.tuning,
                                       Precision::kFp32,
                                       std::max(options.batch_size, 1),
                                       kTypicalThreads}
                              .method();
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
  place(/*trainable=*/false, /*wide=*/true);
}

}  // namespace paceline::cpu
