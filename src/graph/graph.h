#pragma once

#include <string>
#include <vector>

#include "base/shape.h"
#include "graph/network.h"

namespace paceline {

enum class Mode { kTraining, kInference };

enum class NodeKind {
  kInput,
  /// A conv, or a dense layer seen as a conv whose window is its whole input.
  kConv,
  kMaxPool,
  kAvgPool,
  /// Where it has a second input, its statistics are of that, and the first is a pool of it.
  kBatchNorm,
  kAdd,
  kActivate,
  kDropout,
  kFlatten,
  /// The loss in training, the logits in inference.
  kOutput,
};

enum class Activation { kNone, kRelu, kTanh, kSigmoid, kGelu };

struct Edge {
  int node = 0;
  /// The backward pass has already written this input's gradient for another consumer.
  bool adds_gradient = false;
};

/// One fused op, with one output.
struct Node {
  NodeKind kind = NodeKind::kInput;
  /// The first layer's index and the layers fused: "0 conv+relu+max_pool".
  std::string name;
  std::vector<Edge> inputs;
  Shape shape;
  /// The first layer, which has the op's own settings.
  Layer layer;
  Window window;
  std::vector<int> parameters;
  /// A max pool after a conv, whose windows lie side by side. 1x1 if there is none.
  Extent pool{1, 1};
  /// Of a max pool that was moved ahead of a batch norm: the index of that layer's scale. The pool
  /// takes the minimum of a channel whose scale is negative. Otherwise -1.
  int sign_parameter = -1;
  /// Comes last. Only one that never decreases may be fused ahead of a max pool.
  Activation activation = Activation::kNone;
  /// A dropout's number in DropoutMask.
  int stream = 0;
  /// Whether any trainable tensor lies at or before this node. A layer with tensors that needs
  /// none is frozen, and runs as in inference.
  bool needs_gradient = false;

  int pool_size() const { return pool.height * pool.width; }
  /// A conv's output that is used, before its pool.
  Extent places() const { return {shape.height * pool.height, shape.width * pool.width}; }
};

/// Nodes in the order of the forward pass, from the input to the output.
using Graph = std::vector<Node>;

/// Of the forward pass, for one sample. 0 for all but a conv.
double multiply_adds(const Node& node, const Network& network);

/// Turns layers into fused ops. Inference leaves out dropout.
Graph build_graph(const Network& network, Mode mode);

}  // namespace paceline
