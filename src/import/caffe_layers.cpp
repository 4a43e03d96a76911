#include "import/caffe_layers.h"

#include <cmath>
#include <map>
#include <optional>

#include "base/error.h"
#include "base/unicode.h"
#include "base/wording.h"

namespace paceline::importing {
namespace {

/// Such as `pad`, once or for each axis, or else `pad_h` and `pad_w`.
std::optional<Extent> extent_of(const Entry& group, const std::string& name,
                                const std::string& stem, Bounds bounds) {
  const std::vector<const Entry*> sizes = group.all(name);
  const bool by_axis = group.find(stem + "_h") != nullptr || group.find(stem + "_w") != nullptr;
  if (by_axis && !sizes.empty())
    reject("{}: give {} or {}_h and {}_w, not both", sizes[0]->origin, name, stem, stem);
  if (by_axis) {
    const auto side = [&](const std::string& key) {
      return stem == "pad" ? group.integer_or(key, 0, bounds) : group.required(key).integer(bounds);
    };
    return Extent{side(stem + "_h"), side(stem + "_w")};
  }
  if (sizes.empty()) return std::nullopt;
  if (sizes.size() > 2) sizes[2]->refuse("windows have two axes");
  return Extent{sizes.front()->integer(bounds), sizes.back()->integer(bounds)};
}

void set_window(const Entry& group, Layer& layer) {
  const std::optional<Extent> window = extent_of(group, "kernel_size", "kernel", kPositiveCount);
  if (!window) reject("{}: this {} needs kernel_size", group.origin, group.key);
  layer.window = *window;
  layer.stride = extent_of(group, "stride", "stride", kPositiveCount).value_or(Extent{1, 1});
  layer.padding = extent_of(group, "pad", "pad", kCount).value_or(Extent{});
}

/// Xavier's is uniform with a variance of 1 / fan, and MSRA's normal with 2 / fan.
Initialiser by_fan(bool is_xavier, const std::string& fan, double fan_out) {
  using enum InitialiserType;
  if (fan == "FAN_IN") return {is_xavier ? kLecunUniform : kHeNormal};
  if (fan == "AVERAGE")
    return is_xavier ? Initialiser{kGlorotUniform} : Initialiser{kGlorotNormal, tidy(std::sqrt(2))};
  return {is_xavier ? kUniform : kNormal, tidy(std::sqrt((is_xavier ? 3 : 2) / fan_out))};
}

/// A bias has no `fan_out`.
Initialiser initialiser_of(const Entry& filler, std::optional<double> fan_out) {
  using enum InitialiserType;
  // Each type of filler ignores the keys of the others.
  filler.pass_over({"value", "min", "max", "mean", "std", "variance_norm"});
  filler.allow_only("sparse", "-1");
  const std::string type = filler.text_or("type", "constant");
  if (type == "constant") {
    const double value = filler.number_or("value", 0, kAnyNumber);
    return value == 0 ? Initialiser{kZeros} : Initialiser{kConstant, value};
  }
  if (type == "gaussian") {
    filler.allow_only("mean", "0");
    return {kNormal, filler.number_or("std", 1)};
  }
  if (type == "uniform") {
    const double most = filler.number_or("max", 1);
    if (filler.number_or("min", 0, kAnyNumber) == -most) return {kUniform, most};
    filler.required("type").refuse("it has one where min is -max");
  }
  if (type != "xavier" && type != "msra") filler.required("type").refuse();
  if (!fan_out) filler.required("type").refuse("it has one for weights, but not for a bias");
  return by_fan(type == "xavier", filler.text_or("variance_norm", "FAN_IN"), *fan_out);
}

void set_multipliers(const Entry& written, Layer& layer, bool has_bias) {
  const auto set = [&](Multipliers& multipliers, size_t index, const Entry& factor) {
    if (index > (has_bias ? 1 : 0))
      reject("{}: {} is for more tensors than the layer has", factor.origin, factor.key);
    (index == 0 ? multipliers.weights : multipliers.bias) = factor.number();
  };
  const auto set_all = [&](Multipliers& multipliers, const char* key, const char* old_key) {
    for (size_t index = 0; const Entry* param : written.all("param")) {
      if (const Entry* factor = param->find(key)) set(multipliers, index, *factor);
      ++index;
    }
    for (size_t index = 0; const Entry* factor : written.all(old_key))
      set(multipliers, index++, *factor);
  };
  set_all(layer.rate_multiplier, "lr_mult", "blobs_lr");
  set_all(layer.decay_multiplier, "decay_mult", "weight_decay");
}

void set_weights(const Entry& written, const Entry& group, double kernel_area, Layer& layer) {
  group.allow_only("axis", "1");
  layer.outputs = group.required("num_output").integer(kPositiveCount);
  layer.init = initialiser_of(group.optional("weight_filler"), layer.outputs * kernel_area);
  layer.bias = group.flag_or("bias_term", true);
  set_multipliers(written, layer, layer.bias);
  if (!layer.bias) return group.pass_over({"bias_filler"});
  const Initialiser bias = initialiser_of(group.optional("bias_filler"), std::nullopt);
  if (bias.type != InitialiserType::kZeros) layer.bias_init = bias;
}

Layer convolution(const Entry& written) {
  const Entry& group = written.required("convolution_param");
  group.allow_only("group", "1");
  group.allow_only("dilation", "1");
  group.pass_over({"engine", "force_nd_im2col"});
  Layer layer{.type = LayerType::kConv};
  set_window(group, layer);
  set_weights(written, group, static_cast<double>(layer.window.height) * layer.window.width, layer);
  return layer;
}

Layer inner_product(const Entry& written) {
  const Entry& group = written.required("inner_product_param");
  group.allow_only("transpose", "false");
  Layer layer{.type = LayerType::kDense};
  set_weights(written, group, 1, layer);
  return layer;
}

Layer global_pooling(const Entry& group, bool averages) {
  if (!averages) group.required("global_pooling").refuse("it has one under pool: AVE");
  group.allow_only("stride", "1");
  group.allow_only("pad", "0");
  return {.type = LayerType::kGlobalAvgPool};
}

Layer pooling(const Entry& written) {
  const Entry& group = written.required("pooling_param");
  group.pass_over({"engine"});
  const std::string method = group.text_or("pool", "MAX");
  if (method == "STOCHASTIC") group.required("pool").refuse();
  const bool rounds_up = group.text_or("round_mode", "CEIL") == "CEIL";
  if (group.flag_or("global_pooling", false)) return global_pooling(group, method == "AVE");
  Layer layer{.type = method == "AVE" ? LayerType::kAvgPool : LayerType::kMaxPool};
  set_window(group, layer);
  layer.ceil_mode = rounds_up && layer.stride != Extent{1, 1};
  for (const auto axis : {&Extent::height, &Extent::width}) {
    if (layer.padding.*axis > layer.window.*axis / 2)
      group.refuse("a pool's pad may be at most half its kernel_size");
    // Caffe's last window can then lie wholly outside the image, where ours is left out.
    if (rounds_up && layer.stride.*axis > layer.window.*axis)
      group.refuse("a stride above the kernel_size needs round_mode: FLOOR");
  }
  return layer;
}

template <LayerType Type>
Layer activation(const Entry& written) {
  const Entry& group = written.optional(type_of(written) + "_param");
  group.pass_over({"engine"});
  group.allow_only("negative_slope", "0");
  return {.type = Type};
}

Layer dropout(const Entry& written) {
  return {.type = LayerType::kDropout,
          .rate = written.optional("dropout_param").number_or("dropout_ratio", 0.5, kShare)};
}

Layer flatten(const Entry& written) {
  const Entry& group = written.optional("flatten_param");
  group.allow_only("axis", "1");
  group.allow_only("end_axis", "-1");
  return {.type = LayerType::kFlatten};
}

constexpr Multipliers kFrozen{0, 0};

/// Caffe's has no scale and shift, so ours stay at 1 and 0 unless a Scale follows.
Layer batch_norm(const Entry& written) {
  const Entry& group = written.optional("batch_norm_param");
  group.allow_only("use_global_stats", "false");
  for (const Entry* statistic : written.all("param")) {
    statistic->allow_only("lr_mult", "0");
    statistic->pass_over({"decay_mult"});
  }
  return {.type = LayerType::kBatchNorm,
          .rate_multiplier = kFrozen,
          .eps = group.number_or("eps", 1e-5, kAboveZero),
          .momentum = tidy(1 - group.number_or("moving_average_fraction", 0.999, kShare))};
}

void require_constant(const Entry* filler, const Initialiser& start) {
  if (filler != nullptr && initialiser_of(*filler, 1) != start)
    filler->refuse("a batch norm's scale starts at 1, and its shift at 0");
}

void merge_scale(const Entry& written, std::vector<Layer>& chain) {
  if (chain.empty() || chain.back().type != LayerType::kBatchNorm ||
      chain.back().rate_multiplier != kFrozen) {
    written.required("type").refuse("it has one straight after a BatchNorm");
  }
  const Entry& group = written.optional("scale_param");
  group.allow_only("axis", "1");
  group.allow_only("num_axes", "1");
  require_constant(group.find("filler"), {InitialiserType::kConstant, 1});
  require_constant(group.find("bias_filler"), {InitialiserType::kZeros});
  const bool shifts = group.flag_or("bias_term", false);
  chain.back().rate_multiplier = {1, shifts ? 1.0 : 0.0};
  set_multipliers(written, chain.back(), shifts);
}

struct Kind {
  Part part;
  /// Of a step that is a layer by itself.
  Layer (*convert)(const Entry&) = nullptr;
};

const Kind& kind_of(const Entry& layer) {
  using enum Part;
  static const std::map<std::string, Kind> kKinds{
      {"data", {kData}},
      {"imagedata", {kData}},
      {"hdf5data", {kData}},
      {"memorydata", {kData}},
      {"convolution", {kStep, convolution}},
      {"innerproduct", {kStep, inner_product}},
      {"pooling", {kStep, pooling}},
      {"relu", {kStep, activation<LayerType::kRelu>}},
      {"tanh", {kStep, activation<LayerType::kTanh>}},
      {"sigmoid", {kStep, activation<LayerType::kSigmoid>}},
      {"dropout", {kStep, dropout}},
      {"flatten", {kStep, flatten}},
      {"batchnorm", {kStep, batch_norm}},
      {"scale", {kStep}},
      {"eltwise", {kSum}},
      {"split", {kSplit}},
      {"softmaxwithloss", {kLoss}},
      {"softmaxloss", {kLoss}},
      {"accuracy", {kReport}},
      {"softmax", {kReport}},
      {"silence", {kReport}},
  };
  const auto found = kKinds.find(type_of(layer));
  if (found == kKinds.end())
    layer.required("type").refuse(fmt::format("it is the type of {}", name_of(layer)));
  return found->second;
}

}  // namespace

std::string type_of(const Entry& layer) {
  std::string type = lower_case(layer.required("type").text);
  std::erase(type, '_');
  return type;
}

std::string name_of(const Entry& layer) {
  return fmt::format("layer \"{}\"", excerpt(layer.text_or("name", "")));
}

Part part_of(const Entry& layer) {
  return kind_of(layer).part;
}

void append_step(const Entry& layer, std::vector<Layer>& chain) {
  const auto convert = kind_of(layer).convert;
  if (convert == nullptr) return merge_scale(layer, chain);
  chain.push_back(convert(layer));
}

void check_sum(const Entry& layer) {
  const Entry& group = layer.optional("eltwise_param");
  group.allow_only("operation", "SUM");
  group.allow_only("coeff", "1");
  group.pass_over({"stable_prod_grad"});
}

void check_loss(const Entry& layer) {
  layer.allow_only("loss_weight", "1");
  layer.optional("softmax_param").allow_only("axis", "1");
  layer.optional("softmax_param").pass_over({"engine"});
  // With one label a sample, every other way divides by the batch size.
  const Entry& group = layer.optional("loss_param");
  group.pass_over({"normalize"});
  if (group.text_or("normalization", "VALID") == "NONE")
    group.required("normalization").refuse("the loss is the mean over the batch");
}

}  // namespace paceline::importing
