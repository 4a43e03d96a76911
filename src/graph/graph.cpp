#include "graph/graph.h"

#include <set>
#include <utility>

namespace paceline {
namespace {

/// A fused pool notes each window's winner in a byte.
constexpr int64_t kMaxFusedPoolSize = 64;

bool tiles_its_input(const PlacedLayer& pool) {
  const Window& window = pool.window;
  return window.stride == window.size && window.before == Extent{} &&
         int64_t{window.size.height} * window.size.width <= kMaxFusedPoolSize &&
         pool.output.height * window.size.height <= pool.input.height &&
         pool.output.width * window.size.width <= pool.input.width;
}

class Builder {
 public:
  Builder(const Network& network, Mode mode) : parameters_(network.parameters), mode_(mode) {
    graph_.push_back({.kind = NodeKind::kInput, .name = "input", .shape = network.input});
    const int logits = flattened(lower_all(network.layers, 0), Shape::features(network.classes));
    append({.kind = NodeKind::kOutput,
            .name = "loss",
            .inputs = {{logits}},
            .shape = graph_[logits].shape});
    mark_shared_gradients();
  }

  Graph take() { return std::move(graph_); }

 private:
  /// These take the node that holds a layer's input, and return the one that holds its output.
  int lower_all(const std::vector<PlacedLayer>& layers, int from) {
    for (const PlacedLayer& placed : layers) from = lower(placed, from);
    return from;
  }

  int lower(const PlacedLayer& placed, int from) {
    switch (placed.layer.type) {
      case LayerType::kConv:
        return append(node_for(NodeKind::kConv, placed, from));
      case LayerType::kDense:
        return lower_dense(placed, from);
      case LayerType::kMaxPool:
        return lower_max_pool(placed, from);
      case LayerType::kAvgPool:
      case LayerType::kGlobalAvgPool:
        return append(node_for(NodeKind::kAvgPool, placed, from));
      case LayerType::kBatchNorm:
        return append(node_for(NodeKind::kBatchNorm, placed, flattened(from, placed.input)));
      case LayerType::kResidual:
        return lower_residual(placed, from);
      case LayerType::kRelu:
        return lower_activation(placed, from, Activation::kRelu);
      case LayerType::kTanh:
        return lower_activation(placed, from, Activation::kTanh);
      case LayerType::kSigmoid:
        return lower_activation(placed, from, Activation::kSigmoid);
      case LayerType::kGelu:
        return lower_activation(placed, from, Activation::kGelu);
      case LayerType::kDropout:
        return lower_dropout(placed, from);
      case LayerType::kFlatten:
        break;  // Most layers after it can read the image as it is; the others call flattened().
    }
    return from;
  }

  int lower_dense(const PlacedLayer& placed, int from) {
    Node node = node_for(NodeKind::kConv, placed, from);
    node.window.size = {graph_[from].shape.height, graph_[from].shape.width};
    return append(std::move(node));
  }

  int lower_max_pool(const PlacedLayer& placed, int from) {
    Node& before = graph_[from];
    if (before.kind == NodeKind::kBatchNorm && before.inputs.size() == 1 &&
        before.activation != Activation::kGelu && !forks_.contains(from)) {
      return pool_before_last_node(placed);
    }
    if (before.kind != NodeKind::kConv || before.pool_size() > 1 || forks_.contains(from) ||
        !tiles_its_input(placed)) {
      return append(node_for(NodeKind::kMaxPool, placed, from));
    }
    before.pool = placed.window.size;
    before.shape = placed.output;
    before.name += "+" + name_of(placed.layer.type);
    return from;
  }

  /// A batch norm keeps or reverses the order of a channel's values, so the pool can go first. Only
  /// the statistics and their gradient then need all the values.
  int pool_before_last_node(const PlacedLayer& placed) {
    Node norm = std::move(graph_.back());
    graph_.pop_back();
    Node pool = node_for(NodeKind::kMaxPool, placed, norm.inputs.front().node);
    pool.sign_parameter = norm.parameters.front();
    norm.inputs.insert(norm.inputs.begin(), {append(std::move(pool))});
    norm.shape = placed.output;
    return append(std::move(norm));
  }

  int lower_activation(const PlacedLayer& placed, int from, Activation activation) {
    Node& before = graph_[from];
    // GELU is not monotonic, so its slope cannot be told from its output, only from its input.
    const bool takes_it = before.kind == NodeKind::kBatchNorm ||
                          (activation != Activation::kGelu &&
                           (before.kind == NodeKind::kConv || before.kind == NodeKind::kAdd));
    if (takes_it && before.activation == Activation::kNone && !forks_.contains(from)) {
      before.activation = activation;
      before.name += "+" + name_of(placed.layer.type);
      return from;
    }
    Node node = elementwise_node_for(NodeKind::kActivate, placed, from);
    node.activation = activation;
    return append(std::move(node));
  }

  int lower_dropout(const PlacedLayer& placed, int from) {
    const int stream = dropouts_++;
    if (mode_ == Mode::kInference || placed.layer.rate == 0) return from;
    Node node = elementwise_node_for(NodeKind::kDropout, placed, from);
    node.stream = stream;
    return append(std::move(node));
  }

  int lower_residual(const PlacedLayer& placed, int from) {
    forks_.insert(from);
    const int main = flattened(lower_all(placed.layers, from), placed.output);
    const int shortcut = flattened(lower_all(placed.shortcut, from), placed.output);
    Node node = node_for(NodeKind::kAdd, placed, main);
    node.inputs.push_back({shortcut});
    return append(std::move(node));
  }

  /// Carries out a flatten that was put off, if `from` is still an image where `shape` is flat.
  int flattened(int from, const Shape& shape) {
    if (graph_[from].shape.pixels() == shape.pixels()) return from;
    return append(
        {.kind = NodeKind::kFlatten, .name = "flatten", .inputs = {{from}}, .shape = shape});
  }

  static Node node_for(NodeKind kind, const PlacedLayer& placed, int from) {
    return {.kind = kind,
            .name = placed.name + " " + name_of(placed.layer.type),
            .inputs = {{from}},
            .shape = placed.output,
            .layer = placed.layer,
            .window = placed.window,
            .parameters = placed.parameters};
  }

  Node elementwise_node_for(NodeKind kind, const PlacedLayer& placed, int from) const {
    Node node = node_for(kind, placed, from);
    node.shape = graph_[from].shape;
    return node;
  }

  int append(Node node) {
    node.needs_gradient = mode_ == Mode::kTraining && !node.parameters.empty() &&
                          parameters_[node.parameters.front()].trainable();
    for (const Edge& input : node.inputs) node.needs_gradient |= graph_[input.node].needs_gradient;
    graph_.push_back(std::move(node));
    return static_cast<int>(graph_.size()) - 1;
  }

  void mark_shared_gradients() {
    std::set<int> written;
    for (size_t index = graph_.size(); index-- > 0;) {
      for (Edge& input : graph_[index].inputs)
        input.adds_gradient = !written.insert(input.node).second;
    }
  }

  const std::vector<Parameter>& parameters_;
  Mode mode_;
  Graph graph_;
  /// Nodes that feed both branches of a residual, so that nothing more may be fused into them.
  std::set<int> forks_;
  int dropouts_ = 0;
};

}  // namespace

double multiply_adds(const Node& node, const Network& network) {
  if (node.kind != NodeKind::kConv) return 0;
  const auto weights = static_cast<double>(network.parameters[node.parameters.front()].size());
  return weights * static_cast<double>(node.shape.pixels() * node.pool_size());
}

Graph build_graph(const Network& network, Mode mode) {
  return Builder(network, mode).take();
}

}  // namespace paceline
