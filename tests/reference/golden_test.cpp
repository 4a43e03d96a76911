// Compares the reference with what make_golden.py recorded of PyTorch.

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>
#include <numeric>
#include <set>

#include "reference/names.h"
#include "reference/trainer.h"

namespace paceline::reference {
namespace {

using Json = nlohmann::json;
using ::testing::DoubleNear;
using ::testing::Pointwise;
using Values = std::vector<double>;

constexpr double kTolerance = 1e-9;

Json golden_nets() {
  return Json::parse(std::ifstream(PACELINE_SOURCE_DIR "/tests/reference/golden.json"));
}

template <class Type, class Names>
Type type_of(const Json& entry, const Names& names) {
  const auto name = entry.at("type").get<std::string>();
  return static_cast<Type>(std::find(names.begin(), names.end(), name) - names.begin());
}

Extent extent_of(const Json& entry, const char* key, Extent fallback) {
  if (!entry.contains(key) || !entry[key].is_array()) return fallback;
  return {entry[key][0], entry[key][1]};
}

Multipliers multipliers_of(const Json& entry, const char* key) {
  return entry.contains(key) ? Multipliers{entry[key][0], entry[key][1]} : Multipliers{};
}

std::vector<Layer> layers_of(const Json& entry, const char* key) {
  std::vector<Layer> layers;
  for (const Json& options : entry.value(key, Json::array())) {
    Layer& layer = layers.emplace_back();
    layer.type = type_of<LayerType>(options, kLayerNames);
    layer.outputs = options.value("outputs", layer.outputs);
    layer.bias = options.value("bias", layer.bias);
    layer.window = extent_of(options, "kernel_size", layer.window);
    layer.stride = extent_of(options, "stride", layer.stride);
    layer.padding = extent_of(options, "padding", layer.padding);
    layer.same_padding = options.value("padding", Json()) == "same";
    layer.ceil_mode = options.value("ceil_mode", layer.ceil_mode);
    layer.eps = options.value("eps", layer.eps);
    layer.momentum = options.value("momentum", layer.momentum);
    layer.rate_multiplier = multipliers_of(options, "rate_multiplier");
    layer.decay_multiplier = multipliers_of(options, "decay_multiplier");
    layer.layers = layers_of(options, "layers");
    layer.shortcut = layers_of(options, "shortcut");
  }
  return layers;
}

OptimizerSettings optimizer_of(const Json& net) {
  const Json& options = net.at("optimizer");
  OptimizerSettings optimizer;
  optimizer.type = type_of<OptimizerType>(options, kOptimizerNames);
  optimizer.learning_rate = options.at("lr");
  optimizer.momentum = options.value("momentum", 0.0);
  optimizer.nesterov = options.value("nesterov", optimizer.nesterov);
  optimizer.weight_decay = options.value("weight_decay", optimizer.weight_decay);
  optimizer.betas = options.value("betas", optimizer.betas);
  optimizer.rho = options.value("rho", optimizer.rho);
  optimizer.eps = options.value("eps", optimizer.eps);
  optimizer.clip_norm = net.value("clip_norm", 0.0);
  optimizer.clip_value = net.value("clip_value", 0.0);
  return optimizer;
}

Shape input_of(const Json& net) {
  const auto sizes = net.at("input").get<std::vector<int>>();
  return sizes.size() == 1 ? Shape::features(sizes[0]) : Shape{sizes[0], sizes[1], sizes[2]};
}

Sequence layout_of(const Json& net) {
  return lay_out(layers_of(net, "layers"), input_of(net)).value();
}

/// make_golden.py has the same formula.
Values wave(size_t size, int phase) {
  Values values(size);
  for (size_t i = 0; i < size; ++i)
    values[i] = std::sin(phase + 0.375 * static_cast<double>(i * i));
  return values;
}

Arrays starting_tensors(const Json& net) {
  Arrays tensors;
  int phase = 0;
  for (const TensorInfo& info : list_tensors(layout_of(net))) {
    const double offset = info.kind == TensorKind::kRunningVariance ? 1 : 0;
    const double scale = info.name == net.value("zeroed", "") ? 0 : 0.5;
    Values& values = tensors[info.name] = wave(info.size(), phase++);
    for (double& value : values) value = offset + scale * value;
  }
  return tensors;
}

LabelledBatch batch_of(const Json& net, int step) {
  LabelledBatch batch{Samples(net.at("batch"), input_of(net)), {}, {}};
  batch.inputs.values = wave(batch.inputs.values.size(), step);
  const int classes = layout_of(net).output.channels;
  for (int i = 0; i < batch.inputs.count; ++i) batch.labels.push_back((i + step) % classes);
  return batch;
}

Values digest(const Values& values) {
  const auto along = [&](int phase) {
    const Values direction = wave(values.size(), phase);
    return std::inner_product(values.begin(), values.end(), direction.begin(), 0.0);
  };
  return {along(1), along(2)};
}

void expect_near(const Values& actual, const Json& expected) {
  EXPECT_THAT(actual, Pointwise(DoubleNear(kTolerance), expected.get<Values>()));
}

void expect_same_training(const Json& net) {
  ModelSettings model;
  model.layers = layers_of(net, "layers");
  model.loss = net.value("loss", "") == "mse" ? Loss::kMse : Loss::kCrossEntropy;
  model.label_smoothing = net.value("label_smoothing", 0.0);
  Trainer trainer(model, optimizer_of(net), input_of(net), starting_tensors(net));

  Values losses;
  int step = 0;
  for (const double factor : net.at("rate_factors")) {
    losses.push_back(trainer.step(batch_of(net, step++), factor).loss);
  }
  expect_near(losses, net.at("losses"));
  expect_near(trainer.infer(batch_of(net, -1).inputs).values, net.at("logits"));

  EXPECT_EQ(trainer.tensors().size(), net.at("tensors").size());
  for (const TensorInfo& info : list_tensors(layout_of(net))) {
    SCOPED_TRACE(info.name);
    const Json& expected = net.at("tensors").at(info.name);
    EXPECT_EQ(info.shape, expected.at("shape").get<std::vector<int64_t>>());
    expect_near(digest(trainer.tensors().at(info.name)), expected.at("digest"));
  }
}

TEST(Pytorch, TrainsToTheSameLossesLogitsAndTensors) {
  for (const Json& net : golden_nets()) {
    SCOPED_TRACE(net.at("name").get<std::string>());
    expect_same_training(net);
  }
}

// Dropout's masks are Paceline's own, so trainer_test.cpp checks that layer.
TEST(Pytorch, VouchesForEveryOptimizerAndEveryLayerButDropout) {
  std::set<LayerType> layers{LayerType::kDropout};
  std::set<OptimizerType> optimizers;
  for (const Json& net : golden_nets()) {
    const Sequence layout = layout_of(net);
    for (const Node* node : all_nodes(layout)) layers.insert(node->layer.type);
    optimizers.insert(optimizer_of(net).type);
  }
  EXPECT_EQ(layers.size(), kLayerNames.size());
  EXPECT_EQ(optimizers.size(), kOptimizerNames.size());
}

}  // namespace
}  // namespace paceline::reference
