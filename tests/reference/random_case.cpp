#include "reference/random_case.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <utility>

#include "reference/dice.h"
#include "reference/random_layers.h"

namespace paceline::reference {
namespace {

constexpr int64_t kMultiplyAddsPerStep = 5'000'000;

Shape random_shape(Dice& dice) {
  if (dice.chance(0.12)) return Shape::features(dice.between(1, dice.chance(0.7) ? 40 : 300));
  const int channels =
      dice.chance(0.12) ? dice.between(6, 35) : dice.pick({1, 1, 1, 2, 3, 3, 4, 5});
  const int shortest = dice.chance(0.2) ? 1 : 6;
  const int longest = channels > 5 ? 10 : 20;
  return {channels, dice.between(shortest, longest), dice.between(shortest, longest)};
}

Preprocessing random_preprocessing(Dice& dice, Shape shape, Element element) {
  Preprocessing preprocessing;
  preprocessing.shape = shape;
  if (!shape.flat) preprocessing.pad = dice.pick({0, 0, 0, 0, 1, 2});
  if (!shape.flat && element == Element::kByte) preprocessing.divisor = 255;
  const double range = element == Element::kByte ? 255 / preprocessing.divisor : 1;
  const bool normalise = range > 1 || dice.chance(0.7);
  for (int channel = 0; channel < shape.channels; ++channel) {
    const double mean = normalise ? range * dice.uniform(0.1, 0.6) : 0;
    const double deviation = normalise ? range * dice.uniform(0.3, 0.8) : 1;
    preprocessing.mean.push_back(static_cast<float>(mean));
    preprocessing.deviation.push_back(static_cast<float>(deviation));
  }
  return preprocessing;
}

template <class Value>
void fill_values(Dice& dice, Dataset& data, double low, double high) {
  // Real images have blank areas, which give exact zeros and ties.
  const double blank = dice.pick({0.0, 0.0, 0.5});
  auto values = std::make_shared<std::vector<Value>>(data.size * data.shape.size());
  for (Value& value : *values) {
    if (!dice.chance(blank)) value = static_cast<Value>(dice.uniform(low, high));
  }
  data.values = values->data();
  data.owner = std::move(values);
}

void fill_data(Dice& dice, Dataset& data, int classes) {
  if (data.element == Element::kByte) {
    fill_values<uint8_t>(dice, data, 0, 256);
  } else {
    fill_values<float>(dice, data, -1, 1.5);
  }
  for (int64_t row = 0; row < data.size; ++row) data.labels.push_back(dice.between(0, classes - 1));
}

/// The fewest values per channel that a batch norm sees of one sample; 0 without batch norm.
int64_t fewest_normalised_pixels(const Sequence& layers) {
  int64_t fewest = 0;
  for (const Node* node : all_nodes(layers)) {
    const int64_t pixels = node->input.pixels();
    if (node->layer.type == LayerType::kBatchNorm && (fewest == 0 || pixels < fewest)) {
      fewest = pixels;
    }
  }
  return fewest;
}

void raise_batch_norm_eps(std::vector<Layer>& layers, double least) {
  for (Layer& layer : layers) {
    if (layer.type == LayerType::kBatchNorm) layer.eps = std::max(layer.eps, least);
    raise_batch_norm_eps(layer.layers, least);
    raise_batch_norm_eps(layer.shortcut, least);
  }
}

/// Sets the size of the data, and with it that of the short batch, so that batch norm works.
void choose_sample_count(Dice& dice, Case& made) {
  const int64_t pixels = fewest_normalised_pixels(made.layers());
  if (pixels == 1) made.batch_size = std::max(made.batch_size, 2);
  int short_batch = dice.between(0, made.batch_size - 1);
  if (short_batch * pixels == 1) short_batch = 0;
  made.data.size = 2 * made.batch_size + short_batch;
  // A few values may by chance lie close together, and dividing by their spread magnifies errors.
  const int64_t fewest_values = pixels * (short_batch > 0 ? short_batch : made.batch_size);
  if (fewest_values < 16) raise_batch_norm_eps(made.model.layers, 0.1);
}

/// In the adaptive rules a gradient that is all rounding error, such as that of a bias before batch
/// norm, moves its weight by rate / eps times that error. So eps is never far below the rate.
OptimizerSettings random_optimizer(Dice& dice, const Sequence& layers) {
  OptimizerSettings optimizer;
  optimizer.type = dice.pick({OptimizerType::kSgd, OptimizerType::kSgd, OptimizerType::kSgd,
                              OptimizerType::kAdam, OptimizerType::kAdam, OptimizerType::kAdamW,
                              OptimizerType::kAdagrad, OptimizerType::kAdadelta});
  optimizer.weight_decay = dice.pick({0.0, 0.0, 0.01, 0.1});
  if (optimizer.type == OptimizerType::kSgd) {
    optimizer.learning_rate = dice.pick({0.01, 0.03});
    optimizer.momentum = dice.pick({0.0, 0.5, 0.9});
    optimizer.nesterov = optimizer.momentum.largest() > 0 && dice.chance(0.4);
  } else if (optimizer.type == OptimizerType::kAdadelta) {
    optimizer.learning_rate = dice.pick({0.1, 0.3});
    optimizer.rho = dice.pick({0.9, 0.6});
    optimizer.eps = dice.pick({1e-6, 1e-4});
  } else {
    optimizer.learning_rate = dice.pick({0.002, 0.005});
    optimizer.betas = {dice.pick({0.9, 0.7}), dice.pick({0.999, 0.9})};
    optimizer.eps = dice.pick({0.01, 0.03});
  }
  // A step moves an output in proportion to its inputs, and a wide layer would overshoot.
  int64_t widest = 300;
  for (const Node* node : all_nodes(layers)) widest = std::max(widest, node->fan_in());
  optimizer.learning_rate *= 300 / static_cast<double>(widest);
  return optimizer;
}

/// Turns the settings into about as strong ones in CNTK's or Caffe's terms.
void vary_momentum(Dice& dice, OptimizerSettings& optimizer, int batch_size) {
  optimizer.per_sample = dice.chance(0.3);
  optimizer.unit_gain = dice.chance(0.3);
  optimizer.rate_in_velocity = dice.chance(0.3);
  if (dice.chance(0.3)) optimizer.momentum.changes[1] = 0.7;
  if (!optimizer.per_sample) return;
  optimizer.learning_rate /= batch_size;
  for (auto& [epoch, momentum] : optimizer.momentum.changes) {
    if (momentum > 0) momentum = 1 - (1 - momentum) / batch_size;
  }
}

void vary_multipliers(Dice& dice, std::vector<Layer>& layers) {
  for (Layer& layer : layers) {
    layer.rate_multiplier = {dice.pick({1.0, 1.0, 0.0, 0.5}), dice.pick({1.0, 0.0, 2.0})};
    layer.decay_multiplier = {dice.pick({1.0, 3.0}), dice.pick({1.0, 0.0})};
    vary_multipliers(dice, layer.layers);
    vary_multipliers(dice, layer.shortcut);
  }
}

void vary_training(Dice& dice, Case& made) {
  if (dice.chance(0.2)) made.model.loss = Loss::kMse;
  if (dice.chance(0.25)) vary_multipliers(dice, made.model.layers);
  if (made.optimizer.type == OptimizerType::kSgd)
    vary_momentum(dice, made.optimizer, made.batch_size);
  if (dice.chance(0.15)) {
    made.optimizer.clip_norm = dice.pick({0.3, 2.0});
  } else if (dice.chance(0.15)) {
    made.optimizer.clip_value = 0.05;
  }
}

std::vector<CaseStep> random_steps(Dice& dice, int samples, int batch_size) {
  std::vector<CaseStep> steps;
  std::vector<uint32_t> order(samples);
  std::iota(order.begin(), order.end(), 0);
  for (int epoch = 0; epoch < 2; ++epoch) {
    for (int i = samples - 1; i > 0; --i) std::swap(order[i], order[dice.between(0, i)]);
    const int end = epoch == 0 ? samples : batch_size;
    for (int first = 0; first < end; first += batch_size) {
      steps.push_back({{order.begin() + first, order.begin() + std::min(first + batch_size, end)},
                       epoch,
                       first,
                       dice.pick({1.0, 1.0, 0.7, 0.4})});
    }
  }
  return steps;
}

double random_value(Dice& dice, const TensorInfo& info) {
  switch (info.kind) {
    case TensorKind::kWeight:
      return dice.uniform(-1, 1) * std::sqrt(3 / static_cast<double>(info.fan_in));
    case TensorKind::kScale: {
      // A negative scale turns a maximum into a minimum, which a fused pool must respect.
      const double sign = dice.chance(0.2) ? -1 : 1;
      return sign * dice.uniform(0.5, 1.5);
    }
    case TensorKind::kRunningVariance:
      return dice.uniform(0.5, 2);
    default:
      return dice.uniform(-0.3, 0.3);
  }
}

}  // namespace

Case random_case(int64_t seed) {
  Dice dice(seed);
  Case made;
  made.seed = seed;
  made.data.shape = random_shape(dice);
  made.data.element = dice.chance(0.6) ? Element::kByte : Element::kFloat;
  made.preprocessing = random_preprocessing(dice, made.data.shape, made.data.element);
  made.classes = dice.between(2, 20);
  made.batch_size = dice.chance(0.35) ? dice.between(1, 40)
                                      : dice.pick({1, 2, 3, 4, 5, 7, 8, 9, 11, 13, 16, 17, 33});
  made.model.label_smoothing = dice.pick({0.0, 0.0, 0.1, 0.3});
  made.model.layers =
      random_layers(dice, made.input(), made.classes, kMultiplyAddsPerStep / made.batch_size);
  choose_sample_count(dice, made);
  fill_data(dice, made.data, made.classes);
  made.optimizer = random_optimizer(dice, made.layers());
  made.steps = random_steps(dice, static_cast<int>(made.data.size), made.batch_size);
  vary_training(dice, made);
  return made;
}

Tensors random_tensors(const Case& test_case) {
  Dice dice(~test_case.seed);
  Tensors tensors;
  for (const TensorInfo& info : list_tensors(test_case.layers())) {
    Tensor& tensor = tensors[info.name];
    tensor.shape = info.shape;
    tensor.values.resize(info.size());
    for (float& value : tensor.values) value = static_cast<float>(random_value(dice, info));
  }
  return tensors;
}

}  // namespace paceline::reference
