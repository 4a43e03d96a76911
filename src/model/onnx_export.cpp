#include "model/onnx_export.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numbers>

#include "model/inference.h"
#include "model/onnx_graph.h"
#include "model/preprocessing_json.h"

namespace paceline {
namespace {

using Sizes = OnnxGraph::Sizes;
using Attributes = OnnxGraph::Attributes;

/// Each method takes the name of a value, and returns that of its result.
class Exporter {
 public:
  explicit Exporter(const StoredModel& model) : model_(model) {}

  std::string encode() {
    const Network& network = model_.network;
    const std::string outputs = flattened(layers(network.layers, normalised(input())));
    if (network.target) {
      graph_.add_node("Add", {with("Mul", outputs, network.target->deviation),
                              graph_.add_scalar(network.target->mean)});
    } else {
      probabilities(outputs);
    }
    graph_.add_output(network.target ? "value" : "probabilities", {network.classes});
    return graph_.encode(
        {{"classes", nlohmann::json(model_.classes).dump()},
         {"preprocessing", print_scaling({model_.preprocessing, network.target})}});
  }

 private:
  std::string with(const std::string& op, const std::string& value, double scalar) {
    return graph_.add_node(op, {value, graph_.add_scalar(scalar)});
  }

  std::string row_of(const std::vector<float>& values) {
    return graph_.add_floats({{std::ssize(values)}, values});
  }

  std::string input() {
    const Preprocessing& preprocessing = model_.preprocessing;
    if (preprocessing.shape.flat && !preprocessing.table.columns.empty())
      return table_input(preprocessing.table);
    return graph_.add_input("input", preprocessing.shape.sizes());
  }

  /// Takes a value for each input column: a number, a category's index, or NaN for an empty cell.
  std::string table_input(const TableLayout& table) {
    std::vector<float> fills;
    Sizes sources;
    std::vector<float> codes;
    for (const Column& column : table.columns) {
      for (int64_t index = 0; index < column.features(); ++index) {
        sources.push_back(std::ssize(fills));
        codes.push_back(column.use == Column::Use::kNumber ? -1 : static_cast<float>(index));
      }
      if (column.fill) fills.push_back(*column.fill);
    }
    const std::string cells = graph_.add_input("input", {std::ssize(fills)});
    std::string filled =
        graph_.add_node("Where", {graph_.add_node("IsNaN", {cells}), row_of(fills), cells});
    if (table.names_for(Column::Use::kCategory).empty()) return filled;
    const std::string spread =
        graph_.add_node("Gather", {filled, graph_.add_integers(sources)}, {{"axis", 1}});
    const std::string code = row_of(codes);
    const std::string one_hot = graph_.add_node(
        "Where",
        {graph_.add_node("Equal", {spread, code}), graph_.add_scalar(1), graph_.add_scalar(0)});
    return graph_.add_node("Where", {with("Less", code, 0), spread, one_hot});
  }

  std::string padded(const std::string& image, Extent each_side) {
    if (each_side == Extent{}) return image;
    const auto [height, width] = each_side;
    return graph_.add_node(
        "Pad", {image, graph_.add_integers({0, 0, height, width, 0, 0, height, width})});
  }

  std::string normalised(const std::string& raw) {
    const Preprocessing& preprocessing = model_.preprocessing;
    const auto by_channel = [&](std::vector<float> values) {
      for (float& value : values) value *= preprocessing.divisor;
      const int64_t channels = preprocessing.shape.channels;
      return graph_.add_floats(
          {preprocessing.shape.flat ? Sizes{channels} : Sizes{channels, 1, 1}, values});
    };
    const std::string centred = graph_.add_node(
        "Sub",
        {padded(raw, {preprocessing.pad, preprocessing.pad}), by_channel(preprocessing.mean)});
    return graph_.add_node("Div", {centred, by_channel(preprocessing.deviation)});
  }

  std::string layers(const std::vector<PlacedLayer>& all, std::string value) {
    for (const PlacedLayer& placed : all) value = layer(placed, value);
    return value;
  }

  std::string layer(const PlacedLayer& placed, const std::string& value) {
    const Window& window = placed.window;
    switch (placed.layer.type) {
      case LayerType::kConv:
        return graph_.add_node("Conv", with_tensors(placed, value),
                               attributes_of(window, window.before, window.after));
      case LayerType::kDense:
        return graph_.add_node("Gemm", with_tensors(placed, value), {{"transB", 1}});
      case LayerType::kMaxPool:
        return max_pool(placed, value);
      case LayerType::kAvgPool:
        // Its padding counts in a mean, but what a last window has beyond that does not.
        return graph_.add_node("AveragePool", {padded(value, window.before)},
                               attributes_of(window, {}, overhang_of(placed)));
      case LayerType::kGlobalAvgPool:
        return graph_.add_node("GlobalAveragePool", {value});
      case LayerType::kBatchNorm:
        return graph_.add_node("BatchNormalization", with_tensors(placed, value),
                               {{"epsilon", static_cast<float>(placed.layer.eps)}});
      case LayerType::kResidual:
        return graph_.add_node("Add",
                               {layers(placed.layers, value), layers(placed.shortcut, value)});
      case LayerType::kRelu:
        return graph_.add_node("Relu", {value});
      case LayerType::kTanh:
        return graph_.add_node("Tanh", {value});
      case LayerType::kSigmoid:
        return graph_.add_node("Sigmoid", {value});
      case LayerType::kGelu:
        return gelu(value);
      case LayerType::kFlatten:
        return flattened(value);
      case LayerType::kDropout:
        break;
    }
    return value;
  }

  std::vector<std::string> with_tensors(const PlacedLayer& placed, const std::string& value) {
    std::vector<std::string> inputs{value};
    for (const int index : placed.parameters) {
      const std::string& name = model_.network.parameters[index].name;
      inputs.push_back(graph_.add_floats(model_.weights.at(name), name));
    }
    return inputs;
  }

  static Attributes attributes_of(const Window& window, Extent before, Extent after) {
    return {{"kernel_shape", Sizes{window.size.height, window.size.width}},
            {"strides", Sizes{window.stride.height, window.stride.width}},
            {"pads", Sizes{before.height, before.width, after.height, after.width}}};
  }

  /// How far a pool's last window reaches past the padding. It stands in for ceil_mode, on whose
  /// last window runtimes disagree.
  static Extent overhang_of(const PlacedLayer& pool) {
    const auto along = [&window = pool.window](int Extent::* axis, int input, int output) {
      const int reach = (output - 1) * window.stride.*axis + window.size.*axis;
      return std::max(0, reach - (window.before.*axis + input + window.after.*axis));
    };
    return {along(&Extent::height, pool.input.height, pool.output.height),
            along(&Extent::width, pool.input.width, pool.output.width)};
  }

  std::string max_pool(const PlacedLayer& pool, const std::string& value) {
    const Window& window = pool.window;
    const Extent overhang = overhang_of(pool);
    const Extent after{window.after.height + overhang.height, window.after.width + overhang.width};
    return graph_.add_node("MaxPool", {value}, attributes_of(window, window.before, after));
  }

  std::string gelu(const std::string& value) {
    const std::string erf = graph_.add_node("Erf", {with("Div", value, std::numbers::sqrt2)});
    return with("Mul", graph_.add_node("Mul", {value, with("Add", erf, 1)}), 0.5);
  }

  std::string flattened(const std::string& value) {
    return graph_.add_node("Flatten", {value}, {{"axis", 1}});
  }

  std::string probabilities(const std::string& outputs) {
    if (model_.network.model.loss == Loss::kCrossEntropy)
      return graph_.add_node("Softmax", {outputs}, {{"axis", 1}});
    const std::string odds = with("Max", outputs, kLeastOdds);
    return graph_.add_node("Div",
                           {odds, graph_.add_node("ReduceSum", {odds, graph_.add_integers({1})})});
  }

  const StoredModel& model_;
  OnnxGraph graph_;
};

}  // namespace

std::string encode_onnx(const StoredModel& model) {
  return Exporter(model).encode();
}

}  // namespace paceline
