#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/shape.h"
#include "recipe/settings.h"

namespace paceline::reference {

struct Node;

/// A torch.nn.Sequential, with each implied flatten written out.
struct Sequence {
  std::vector<Node> nodes;
  Shape output;
};

struct Node {
  /// "0", "4.layers.1".
  std::string name;
  Layer layer;
  Shape input;
  Shape output;
  Sequence main;
  Sequence shortcut;

  /// The inputs to one output of a conv or dense layer; 0 for the others.
  int64_t fan_in() const;
};

/// Works out names and shapes. Gives nothing if the layers do not fit.
std::optional<Sequence> lay_out(const std::vector<Layer>& layers, Shape input,
                                const std::string& prefix = "");

/// Every node, those in branches too, depth first.
std::vector<const Node*> all_nodes(const Sequence& sequence);

/// Of the forward pass, for one sample.
int64_t multiply_adds(const Sequence& sequence);

enum class TensorKind { kWeight, kBias, kScale, kShift, kRunningMean, kRunningVariance };

struct TensorInfo {
  std::string name;
  std::vector<int64_t> shape;
  TensorKind kind = TensorKind::kWeight;
  int64_t fan_in = 0;
  double rate_multiplier = 1;
  double decay_multiplier = 1;

  int64_t size() const;
};

/// In the order of PyTorch's state_dict.
std::vector<TensorInfo> list_tensors(const Sequence& sequence);

}  // namespace paceline::reference
