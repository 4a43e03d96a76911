#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/shape.h"
#include "base/tensor.h"
#include "graph/window.h"
#include "recipe/settings.h"

namespace paceline {

enum class Role { kWeight, kBias, kScale, kShift, kRunningMean, kRunningVariance };

/// One tensor of a model, in the canonical layout.
struct Parameter {
  std::string name;
  std::vector<int64_t> shape;
  Role role = Role::kWeight;
  Initialiser init;
  /// Of a conv or dense layer: the inputs to one output, and the outputs that one input reaches.
  int64_t fan_in = 0;
  int64_t fan_out = 0;
  /// Factors on the optimizer's.
  double rate_multiplier = 1;
  double decay_multiplier = 1;
  bool frozen = false;

  int64_t size() const;
  bool is_statistic() const { return role == Role::kRunningMean || role == Role::kRunningVariance; }
  bool trainable() const { return !frozen && !is_statistic(); }
};

/// A layer with its place and shapes worked out.
struct PlacedLayer {
  /// Its index in the matching torch.nn.Sequential: "0", "4.layers.1".
  std::string name;
  /// Without its branches, which are below.
  Layer layer;
  Shape input;
  Shape output;
  Window window;
  /// Indices into Network::parameters, in the order of Role.
  std::vector<int> parameters;
  /// Forward multiply-adds for one sample, branches aside.
  int64_t multiply_adds = 0;
  std::vector<PlacedLayer> layers;
  std::vector<PlacedLayer> shortcut;
};

/// A regression's one output is (target - mean) / deviation.
struct TargetScale {
  double mean = 0;
  double deviation = 1;

  PACELINE_ELEMENTWISE double target_of(float output) const { return mean + deviation * output; }
};

/// How to read the last layer's values.
struct Head {
  /// The count of those values.
  int classes = 0;
  Loss loss = Loss::kCrossEntropy;
  /// Present for regression.
  std::optional<TargetScale> target;
};

/// A model whose shapes are known to fit.
struct Network {
  /// As given, but with each implied flatten written out.
  ModelSettings model;
  Shape input;
  int classes = 0;
  std::vector<PlacedLayer> layers;
  std::vector<Parameter> parameters;
  /// As in Head.
  std::optional<TargetScale> target;

  Head head() const { return {classes, model.loss, target}; }
  /// The index in `layers` of the last one that is or holds a conv or dense layer.
  size_t last_layer() const;
  /// Whether a tensor of this name belongs to that layer or a later one.
  bool is_of_last_layer(const std::string& tensor) const;
  /// Keeps all tensors before that layer as they are, running statistics too.
  void freeze_before_last_layer();
  /// A residual's branches follow it.
  void for_each_layer(const std::function<void(const PlacedLayer&)>& action) const;
  int64_t trainable_values() const;
  /// Of one layer, branches aside.
  int64_t trainable_values(const PlacedLayer& placed) const;
  /// Of the forward pass, for one sample.
  int64_t multiply_adds() const;
  /// 2 if a batch norm would see a single value per channel in a batch of one, otherwise 1.
  int smallest_training_batch() const;
};

/// Works out every shape. Throws InputError, naming the layer and where it was written, if they do
/// not fit, or if the last layer does not give `classes` values. With `classes` 0, any count does.
Network resolve_network(const ModelSettings& model, Shape input, int classes);

/// A net that a CustomLearner computes: all that is known of it is its ends and its tensors.
Network network_without_layers(const ModelSettings& model, Shape input, int classes,
                               const Tensors& weights, const Tensors& statistics = {});

}  // namespace paceline
