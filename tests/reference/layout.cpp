#include "reference/layout.h"

#include <utility>

namespace paceline::reference {
namespace {

/// How many places a window takes along one axis; 0 if it does not fit.
int positions(int size, int window, int stride, int padding, bool ceil_mode) {
  const int slack = size + 2 * padding - window + (ceil_mode ? stride - 1 : 0);
  if (slack < 0) return 0;
  const int count = slack / stride + 1;
  const bool last_is_past_the_image = (count - 1) * stride >= size + padding;
  return ceil_mode && last_is_past_the_image ? count - 1 : count;
}

std::optional<Shape> windowed_shape(const Layer& layer, Shape input, int channels) {
  if (input.flat) return std::nullopt;
  if (layer.same_padding) return Shape{channels, input.height, input.width};
  const Shape output{channels,
                     positions(input.height, layer.window.height, layer.stride.height,
                               layer.padding.height, layer.ceil_mode),
                     positions(input.width, layer.window.width, layer.stride.width,
                               layer.padding.width, layer.ceil_mode)};
  if (output.size() == 0) return std::nullopt;
  return output;
}

std::optional<Shape> lay_out_branches(Node& node) {
  auto main = lay_out(node.layer.layers, node.input, node.name + ".layers.");
  auto shortcut = lay_out(node.layer.shortcut, node.input, node.name + ".shortcut.");
  if (!main || !shortcut || main->output != shortcut->output) return std::nullopt;
  node.main = std::move(*main);
  node.shortcut = std::move(*shortcut);
  return node.main.output;
}

std::optional<Shape> output_shape(Node& node) {
  const Shape input = node.input;
  switch (node.layer.type) {
    case LayerType::kConv:
      return windowed_shape(node.layer, input, node.layer.outputs);
    case LayerType::kMaxPool:
    case LayerType::kAvgPool:
      return windowed_shape(node.layer, input, input.channels);
    case LayerType::kGlobalAvgPool:
      return input.flat ? std::nullopt : std::optional(Shape{input.channels, 1, 1});
    case LayerType::kDense:
      return Shape::features(node.layer.outputs);
    case LayerType::kFlatten:
      return Shape::features(static_cast<int>(input.size()));
    case LayerType::kResidual:
      return lay_out_branches(node);
    default:
      return input;
  }
}

bool append(Sequence& sequence, const Layer& layer, const std::string& prefix) {
  Node node;
  node.name = prefix + std::to_string(sequence.nodes.size());
  node.layer = layer;
  node.input = sequence.output;
  const std::optional<Shape> output = output_shape(node);
  if (!output) return false;
  sequence.output = node.output = *output;
  sequence.nodes.push_back(std::move(node));
  return true;
}

}  // namespace

int64_t Node::fan_in() const {
  if (layer.type == LayerType::kDense) return input.channels;
  if (layer.type != LayerType::kConv) return 0;
  return int64_t{input.channels} * layer.window.height * layer.window.width;
}

std::optional<Sequence> lay_out(const std::vector<Layer>& layers, Shape input,
                                const std::string& prefix) {
  Layer flatten;
  flatten.type = LayerType::kFlatten;
  Sequence sequence{{}, input};
  for (const Layer& layer : layers) {
    if (layer.type == LayerType::kDense && !sequence.output.flat) append(sequence, flatten, prefix);
    if (!append(sequence, layer, prefix)) return std::nullopt;
  }
  return sequence;
}

std::vector<const Node*> all_nodes(const Sequence& sequence) {
  std::vector<const Node*> nodes;
  for (const Node& node : sequence.nodes) {
    nodes.push_back(&node);
    for (const Sequence* branch : {&node.main, &node.shortcut}) {
      for (const Node* inner : all_nodes(*branch)) nodes.push_back(inner);
    }
  }
  return nodes;
}

int64_t multiply_adds(const Sequence& sequence) {
  int64_t total = 0;
  for (const Node* node : all_nodes(sequence)) total += node->fan_in() * node->output.size();
  return total;
}

int64_t TensorInfo::size() const {
  int64_t product = 1;
  for (const int64_t extent : shape) product *= extent;
  return product;
}

std::vector<TensorInfo> list_tensors(const Sequence& sequence) {
  std::vector<TensorInfo> tensors;
  for (const Node* node : all_nodes(sequence)) {
    const Layer& layer = node->layer;
    const int64_t inputs = node->input.channels;
    const int64_t outputs = node->output.channels;
    const auto add = [&](const char* suffix, TensorKind kind, std::vector<int64_t> shape) {
      const bool weights = kind == TensorKind::kWeight || kind == TensorKind::kScale;
      tensors.push_back({node->name + suffix, std::move(shape), kind, node->fan_in(),
                         weights ? layer.rate_multiplier.weights : layer.rate_multiplier.bias,
                         weights ? layer.decay_multiplier.weights : layer.decay_multiplier.bias});
    };
    if (layer.type == LayerType::kConv) {
      add(".weight", TensorKind::kWeight,
          {outputs, inputs, layer.window.height, layer.window.width});
    } else if (layer.type == LayerType::kDense) {
      add(".weight", TensorKind::kWeight, {outputs, inputs});
    } else if (layer.type == LayerType::kBatchNorm) {
      add(".weight", TensorKind::kScale, {outputs});
      add(".bias", TensorKind::kShift, {outputs});
      add(".running_mean", TensorKind::kRunningMean, {outputs});
      add(".running_var", TensorKind::kRunningVariance, {outputs});
    }
    if (node->fan_in() > 0 && layer.bias) add(".bias", TensorKind::kBias, {outputs});
  }
  return tensors;
}

}  // namespace paceline::reference
