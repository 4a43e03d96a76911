// The learner that read these files was never published, so keys mean what their names and Rudra's
// samples suggest. Each layer's stated sizes check that reading.

#include "import/rudra_net.h"

#include <algorithm>
#include <map>
#include <optional>

#include "base/error.h"
#include "graph/network.h"
#include "import/layers.h"

namespace paceline::importing {
namespace {

/// Keeps the product of three sizes within 64 bits.
constexpr Bounds kSize{1, 1'000'000};

/// Height, width and channels, or a count, which may be written as "256 1 1".
Shape shape_of(const Entry& written) {
  const std::vector<int> sizes = written.integers(kSize);
  if (sizes.size() == 1) return Shape::features(sizes[0]);
  if (sizes.size() != 3) reject("{}: {} takes one size or three", written.origin, written.key);
  const bool is_count = sizes[1] == 1 && sizes[2] == 1;
  return is_count ? Shape::features(sizes[0]) : Shape{sizes[2], sizes[0], sizes[1]};
}

Extent extent_of(const Entry& written, Bounds bounds = kSize) {
  const std::vector<int> sizes = written.integers(bounds);
  if (sizes.size() != 2) reject("{}: {} takes two sizes", written.origin, written.key);
  return {sizes[0], sizes[1]};
}

void check_shape(const Entry* written, const Shape& actual) {
  if (written == nullptr) return;
  const Shape stated = shape_of(*written);
  if (stated.flat || actual.flat ? stated.size() == actual.size() : stated == actual) return;
  reject("{}: {}, but the layers give {}", written->origin, written->describe(),
         actual.flat ? actual.text()
                     : fmt::format("{} {} {}", actual.height, actual.width, actual.channels));
}

Shape output_of(const Layer& layer, const Shape& input) {
  // A network must end in a vector.
  const Network network = resolve_network({.layers = {layer, advice::dense(1)}}, input, 0);
  const auto type_of = [](const PlacedLayer& placed) { return placed.layer.type; };
  return std::ranges::find(network.layers, layer.type, type_of)->output;
}

std::optional<Initialiser> bias_start(const Entry& block) {
  const double mean = block.number_or("initBmean", 0, kAnyNumber);
  const double deviation = block.number_or("initBstd", 0);
  if (mean != 0 && deviation != 0)
    block.required("initBmean").refuse("a bias starts at a constant, or at random around 0");
  if (mean != 0) return Initialiser{InitialiserType::kConstant, mean};
  if (deviation != 0) return Initialiser{InitialiserType::kNormal, deviation};
  return std::nullopt;
}

class NetBuilder {
 public:
  NetBuilder(Shape input, Settings& settings) : shape_(input), settings_(settings) {}

  const Shape& shape() const { return shape_; }

  void add(const Entry& block) {
    const Entry& type = block.required("layerType");
    check_shape(block.find("dimInput"), shape_);
    if (type.text == "conv") {
      append(block, conv(block));
    } else if (type.text == "fully-connected") {
      append(block, with_weights(block, LayerType::kDense));
    } else {
      add_without_weights(block, type);
    }
    if (const Entry* function = block.find("actFunc")) activate(block, *function);
    check_shape(block.find("dimOutput"), shape_);
    block.pass_over({"layerName"});
    block.refuse_untaken();
  }

 private:
  void add_without_weights(const Entry& block, const Entry& type) {
    if (type.text == "pool") {
      append(block, pool(block));
    } else if (type.text == "bridge") {
      append(block, {.type = LayerType::kFlatten});
    } else if (type.text == "softmaxce") {
      has_softmax_ = true;
    } else if (type.text == "output") {
      block.allow_only("errFunc", "cross-entropy");
      if (!has_softmax_) type.refuse("it has one after a softmax");
    } else if (type.text != "activation" && type.text != "input") {
      type.refuse();
    }
    // One of Rudra's samples repeats a conv's keys on such layers.
    block.pass_over({"initWstd", "initWvar", "initBstd", "initBmean", "alphaW", "alphaB", "lambdaW",
                     "momW", "momB"});
    if (type.text == "activation") block.pass_over({"dimKernel", "dimInputPad"});
  }

  void activate(const Entry& block, const Entry& function) {
    static const std::map<std::string, LayerType> kFunctions{
        {"relu", LayerType::kRelu}, {"tanh", LayerType::kTanh}, {"sigmoid", LayerType::kSigmoid}};
    if (const auto found = kFunctions.find(function.text); found != kFunctions.end()) {
      append(block, {.type = found->second});
    } else if (function.text == "softmax" || function.text == "softmaxce") {
      has_softmax_ = true;
    } else if (function.text != "identity") {
      function.refuse();
    }
  }

  void append(const Entry& block, Layer layer) {
    if (has_softmax_)
      reject("{}: a layer after the softmax has no counterpart in Paceline", block.origin);
    layer.origin = block.origin;
    shape_ = output_of(layer, shape_);
    settings_.model.layers.push_back(std::move(layer));
  }

  Layer conv(const Entry& block) {
    Layer layer = with_weights(block, LayerType::kConv);
    layer.window = extent_of(block.required("dimKernel"));
    if (const Entry* stride = block.find("dimStride")) layer.stride = extent_of(*stride);
    if (const Entry* pad = block.find("dimInputPad"))
      layer.padding = extent_of(*pad, {0, kSize.most});
    return layer;
  }

  Layer pool(const Entry& block) const {
    const std::string function = block.text_or("poolFunc", "max");
    if (function != "max" && function != "avg") block.required("poolFunc").refuse();
    Layer layer{.type = function == "max" ? LayerType::kMaxPool : LayerType::kAvgPool,
                .window = extent_of(block.required("dimPool")),
                .stride = extent_of(block.required("dimStride"))};
    layer.ceil_mode = (shape_.height - layer.window.height) % layer.stride.height != 0 ||
                      (shape_.width - layer.window.width) % layer.stride.width != 0;
    return layer;
  }

  /// Its multipliers are the rates and the decay themselves, until `factor_out` divides them.
  Layer with_weights(const Entry& block, LayerType type) {
    if (const Entry* variance = block.find("initWvar")) {
      reject(
          "{}: {} is ambiguous, since Rudra's samples give it the same values as initWstd; write "
          "the deviation as initWstd",
          variance->origin, variance->describe());
    }
    share_momentum(block, "momW");
    share_momentum(block, "momB");
    return {
        .type = type,
        .outputs = shape_of(block.required("dimOutput")).channels,
        .init = Initialiser{InitialiserType::kNormal, block.required("initWstd").number()},
        .bias_init = bias_start(block),
        .rate_multiplier = {block.required("alphaW").number(), block.required("alphaB").number()},
        .decay_multiplier = {block.number_or("lambdaW", 0), 0}};
  }

  void share_momentum(const Entry& block, std::string_view key) {
    const double momentum = block.number_or(key, 0, kShare);
    if (momentum_ && *momentum_ != momentum)
      block.required(key).refuse(fmt::format("all tensors share one momentum, {}", *momentum_));
    momentum_ = momentum;
    settings_.optimizer.momentum = momentum;
  }

  Shape shape_;
  Settings& settings_;
  std::optional<double> momentum_;
  bool has_softmax_ = false;
};

/// Returns the first value that is not 0, and leaves each layer with its multiple of that.
double factor_out(const std::vector<Layer*>& layers, Multipliers Layer::* member) {
  double unit = 0;
  for (const Layer* layer : layers) {
    if (unit == 0) unit = (layer->*member).weights;
    if (unit == 0) unit = (layer->*member).bias;
  }
  for (Layer* layer : layers) {
    Multipliers& own = layer->*member;
    own = unit == 0 ? Multipliers{} : Multipliers{tidy(own.weights / unit), tidy(own.bias / unit)};
  }
  return unit;
}

}  // namespace

Ends import_cnn(const std::vector<Entry>& blocks, Draft& draft) {
  if (blocks.front().required("layerType").text != "input")
    reject("{}: the first layer must have layerType = input", blocks.front().origin);
  const Shape input = shape_of(blocks.front().required("dimInput"));
  Settings& settings = draft.settings;
  NetBuilder builder(input, settings);
  for (const Entry& block : blocks) builder.add(block);
  if (blocks.back().required("layerType").text != "output")
    reject("{}: the last layer must have layerType = output", blocks.back().origin);

  const std::vector<Layer*> weighted =
      layers_of_type(settings.model.layers, {LayerType::kConv, LayerType::kDense});
  settings.optimizer.learning_rate = factor_out(weighted, &Layer::rate_multiplier);
  settings.optimizer.weight_decay = factor_out(weighted, &Layer::decay_multiplier);
  draft.explain("optimizer.learning_rate",
                "The first alphaW; the others are multiples of it. The update is PyTorch's SGD, "
                "and lambdaW leaves biases alone. Rudra's flags -s, -mom and -mult are not in "
                "its files.");
  return {input, builder.shape()};
}

}  // namespace paceline::importing
