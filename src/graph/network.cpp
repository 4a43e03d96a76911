#include "graph/network.h"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <numeric>
#include <span>

#include "base/error.h"

namespace paceline {
namespace {

/// The most values that one sample may have at any layer, padding included.
constexpr int64_t kMaxSampleValues = int64_t{1} << 26;

constexpr Initialiser kZeros{InitialiserType::kZeros};
constexpr Initialiser kOnes{InitialiserType::kConstant, 1};

[[noreturn]] void reject_layer(const PlacedLayer& placed, const std::string& problem) {
  const std::string& origin = placed.layer.origin;
  reject("{}layer {} ({}) {}", origin.empty() ? "" : origin + ": ", placed.name,
         name_of(placed.layer.type), problem);
}

Shape checked_image(const PlacedLayer& placed, int64_t channels, int64_t height, int64_t width) {
  const double values =
      static_cast<double>(channels) * static_cast<double>(height) * static_cast<double>(width);
  if (values > kMaxSampleValues) {
    reject_layer(placed, fmt::format("would hold {}x{}x{} values for each sample; the limit is {}",
                                     channels, height, width, kMaxSampleValues));
  }
  return {static_cast<int>(channels), static_cast<int>(height), static_cast<int>(width)};
}

void require_image(const PlacedLayer& placed) {
  if (placed.input.flat) {
    reject_layer(placed, fmt::format("needs an image, but its input is a flat vector of {} values",
                                     placed.input.channels));
  }
}

Window window_of(const Layer& layer) {
  const Extent size = layer.window;
  if (!layer.same_padding) return {size, layer.stride, layer.padding, layer.padding};
  // An even kernel has its extra padding at the end, as in PyTorch.
  return {size,
          layer.stride,
          {(size.height - 1) / 2, (size.width - 1) / 2},
          {size.height / 2, size.width / 2}};
}

/// How many places the window takes along one axis; 0 if it does not fit.
int64_t window_count(const PlacedLayer& placed, int64_t length, int Extent::* axis) {
  const Window& window = placed.window;
  const int64_t stride = window.stride.*axis;
  const int64_t room = length + window.before.*axis + window.after.*axis - window.size.*axis +
                       (placed.layer.ceil_mode ? stride - 1 : 0);
  if (room < 0) return 0;
  const int64_t last = room / stride;
  const bool starts_in_padding = last * stride >= length + window.before.*axis;
  return placed.layer.ceil_mode && starts_in_padding ? last : last + 1;
}

Shape windowed_output(const PlacedLayer& placed, int channels) {
  require_image(placed);
  const Shape& input = placed.input;
  const Window& window = placed.window;
  const Shape padded = checked_image(
      placed, input.channels, int64_t{input.height} + window.before.height + window.after.height,
      int64_t{input.width} + window.before.width + window.after.width);
  const int64_t height = window_count(placed, input.height, &Extent::height);
  const int64_t width = window_count(placed, input.width, &Extent::width);
  if (height == 0 || width == 0) {
    reject_layer(placed, fmt::format("has a {}x{} window, but its input is only {}x{} pixels{}",
                                     window.size.height, window.size.width, padded.height,
                                     padded.width, padded == input ? "" : " with its padding"));
  }
  return checked_image(placed, channels, height, width);
}

class Resolver {
 public:
  explicit Resolver(Network& network) : model_(network.model), parameters_(network.parameters) {}

  /// Writes implied flattens into `layers`, and moves `shape` from their input to their output.
  std::vector<PlacedLayer> place_all(std::vector<Layer>& layers, const std::string& prefix,
                                     Shape& shape) {
    std::vector<PlacedLayer> placed;
    for (size_t index = 0; index < layers.size(); ++index) {
      if (layers[index].type == LayerType::kDense && !shape.flat) {
        layers.insert(layers.begin() + static_cast<ptrdiff_t>(index),
                      Layer{.type = LayerType::kFlatten, .origin = layers[index].origin});
      }
      placed.push_back(place(layers[index], prefix + std::to_string(index), shape));
      shape = placed.back().output;
    }
    return placed;
  }

 private:
  PlacedLayer place(Layer& layer, const std::string& name, Shape input) {
    PlacedLayer placed{.name = name, .layer = layer, .input = input, .output = input};
    placed.layer.layers.clear();
    placed.layer.shortcut.clear();
    switch (layer.type) {
      case LayerType::kConv:
        placed.window = window_of(layer);
        placed.output = windowed_output(placed, layer.outputs);
        add_filters(placed,
                    {layer.outputs, input.channels, layer.window.height, layer.window.width});
        break;
      case LayerType::kDense:
        placed.output = Shape::features(checked_image(placed, layer.outputs, 1, 1).channels);
        add_filters(placed, {layer.outputs, input.channels});
        break;
      case LayerType::kMaxPool:
      case LayerType::kAvgPool:
        placed.window = window_of(layer);
        placed.output = windowed_output(placed, input.channels);
        break;
      case LayerType::kGlobalAvgPool:
        placed.window.size = {input.height, input.width};
        placed.output = windowed_output(placed, input.channels);
        break;
      case LayerType::kBatchNorm:
        add(placed, {"weight", {input.channels}, Role::kScale, kOnes});
        add(placed, {"bias", {input.channels}, Role::kShift, kZeros});
        add(placed, {"running_mean", {input.channels}, Role::kRunningMean, kZeros});
        add(placed, {"running_var", {input.channels}, Role::kRunningVariance, kOnes});
        break;
      case LayerType::kResidual:
        place_branches(layer, placed);
        break;
      case LayerType::kFlatten:
        placed.output = Shape::features(static_cast<int>(input.size()));
        break;
      case LayerType::kRelu:
      case LayerType::kTanh:
      case LayerType::kSigmoid:
      case LayerType::kGelu:
      case LayerType::kDropout:
        break;
    }
    return placed;
  }

  void place_branches(Layer& layer, PlacedLayer& placed) {
    Shape other = placed.input;
    placed.layers = place_all(layer.layers, placed.name + ".layers.", placed.output);
    placed.shortcut = place_all(layer.shortcut, placed.name + ".shortcut.", other);
    if (placed.output == other) return;
    reject_layer(
        placed,
        fmt::format("cannot add its branches: `layers` gives {}, but {} {}", placed.output.text(),
                    layer.shortcut.empty() ? "it has no `shortcut` to change its input of"
                                           : "`shortcut` gives",
                    other.text()));
  }

  void add_filters(PlacedLayer& placed, const std::vector<int64_t>& shape) {
    const int64_t fan_in =
        std::accumulate(shape.begin() + 1, shape.end(), int64_t{1}, std::multiplies<>());
    placed.multiply_adds = placed.output.size() * fan_in;
    const int64_t fan_out = shape[0] * (fan_in / shape[1]);
    const Layer& layer = placed.layer;
    const Initialiser init = layer.init.value_or(model_.init);
    const Initialiser bias_init = layer.bias_init.value_or(
        model_.bias_init.value_or(init.type == InitialiserType::kPytorch ? init : kZeros));
    add(placed, {"weight", shape, Role::kWeight, init, fan_in, fan_out});
    if (layer.bias) add(placed, {"bias", {shape[0]}, Role::kBias, bias_init, fan_in, fan_out});
  }

  void add(PlacedLayer& placed, Parameter parameter) {
    const bool is_bias = parameter.role == Role::kBias || parameter.role == Role::kShift;
    const auto own = is_bias ? &Multipliers::bias : &Multipliers::weights;
    parameter.name = placed.name + "." + parameter.name;
    parameter.rate_multiplier = placed.layer.rate_multiplier.*own;
    parameter.decay_multiplier = placed.layer.decay_multiplier.*own;
    placed.parameters.push_back(static_cast<int>(parameters_.size()));
    parameters_.push_back(std::move(parameter));
  }

  const ModelSettings& model_;
  std::vector<Parameter>& parameters_;
};

void visit(std::span<const PlacedLayer> layers,
           const std::function<void(const PlacedLayer&)>& action) {
  for (const PlacedLayer& placed : layers) {
    action(placed);
    visit(placed.layers, action);
    visit(placed.shortcut, action);
  }
}

}  // namespace

int64_t Parameter::size() const {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>());
}

size_t Network::last_layer() const {
  size_t last = 0;
  for (size_t index = 0; index < layers.size(); ++index) {
    visit({&layers[index], 1}, [&](const PlacedLayer& placed) {
      if (placed.multiply_adds > 0) last = index;
    });
  }
  return last;
}

bool Network::is_of_last_layer(const std::string& tensor) const {
  return std::strtoul(tensor.c_str(), nullptr, 10) >= last_layer();
}

void Network::freeze_before_last_layer() {
  for (Parameter& parameter : parameters) parameter.frozen = !is_of_last_layer(parameter.name);
}

int64_t Network::trainable_values() const {
  int64_t total = 0;
  for (const Parameter& parameter : parameters) {
    if (parameter.trainable()) total += parameter.size();
  }
  return total;
}

int64_t Network::trainable_values(const PlacedLayer& placed) const {
  int64_t total = 0;
  for (const int index : placed.parameters) {
    if (parameters[index].trainable()) total += parameters[index].size();
  }
  return total;
}

void Network::for_each_layer(const std::function<void(const PlacedLayer&)>& action) const {
  visit(layers, action);
}

int64_t Network::multiply_adds() const {
  int64_t total = 0;
  visit(layers, [&](const PlacedLayer& placed) { total += placed.multiply_adds; });
  return total;
}

int Network::smallest_training_batch() const {
  int smallest = 1;
  visit(layers, [&](const PlacedLayer& placed) {
    if (placed.layer.type == LayerType::kBatchNorm && placed.input.pixels() == 1) smallest = 2;
  });
  return smallest;
}

Network network_without_layers(const ModelSettings& model, Shape input, int classes,
                               const Tensors& weights, const Tensors& statistics) {
  Network network{.model = model, .input = input, .classes = classes};
  for (const auto& [name, tensor] : weights) network.parameters.push_back({name, tensor.shape});
  for (const auto& [name, tensor] : statistics)
    network.parameters.push_back({name, tensor.shape, Role::kRunningMean});
  return network;
}

Network resolve_network(const ModelSettings& model, Shape input, int classes) {
  if (model.layers.empty()) reject("the model has no layers");
  if (input.size() > kMaxSampleValues) {
    reject("a sample of {} has more than the limit of {} values", input.text(), kMaxSampleValues);
  }
  Network network{.model = model, .input = input};
  Shape output = input;
  network.layers = Resolver(network).place_all(network.model.layers, "", output);
  network.classes = classes > 0 ? classes : output.channels;
  if (output.pixels() != 1 || output.channels != network.classes) {
    reject_layer(
        network.layers.back(),
        fmt::format("ends the model with {0} values, but the data has {1} classes; end with {{ "
                    "type = \"dense\", units = {1} }}{2}",
                    output.text(), network.classes,
                    output.size() == 1 ? ", or to predict a number set loss = \"mse\"" : ""));
  }
  return network;
}

}  // namespace paceline
