#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "cuda/parameters.h"
#include "data/preprocessing.h"

namespace paceline::cuda {

/// One step, as it is being queued.
struct Context {
  Queue& queue;
  int samples = 0;
  StepSlot step;
  /// Queues the sum of an array on the card over all the workers. Empty for a lone one.
  std::function<void(std::span<double>)> sum_over_peers;
};

/// A node's output for the largest batch. No two share memory, so the lanes need not wait for each
/// other before the update.
struct Port {
  Shape shape;
  Values value;
  /// Absent if the node needs none.
  Values gradient;

  Grid grid(const Context& context) const { return {context.samples, shape}; }
};

struct Input {
  Port port;
  /// See Edge.
  bool adds_gradient = false;

  const Port* operator->() const { return &port; }
  Sink sink() const { return {port.gradient, adds_gradient}; }
};

/// All that an op is made from. Where the arena only counts, every array is absent.
struct OpSetup {
  const Node& node;
  const Network& network;
  const Preprocessing& preprocessing;
  const Options& options;
  const Parameters& parameters;
  Arena& arena;
  Mode mode;
  /// The largest batch.
  int samples;
  std::vector<Input> inputs;
  Port output;
  /// Whether the first input needs a gradient.
  bool passes_gradient;
  /// Of a conv: whether a library does its products.
  bool by_library;
};

/// Queues the launches of one node.
class Op {
 public:
  virtual ~Op() = default;

  virtual void forward(const Context& context) const = 0;
  /// Only if the node needs a gradient. It may leave work in the side lane.
  virtual void backward(const Context& /*context*/) const {}
  /// For `inspect` and `bench`. Empty if there is no choice.
  virtual std::string method() const { return ""; }
};

/// Whether a conv's window is its whole input, as a dense layer's is.
bool is_matrix_product(const Node& conv, const Shape& input);

std::unique_ptr<Op> make_input(const OpSetup& setup);
std::unique_ptr<Op> make_conv(const OpSetup& setup);
std::unique_ptr<Op> make_pool(const OpSetup& setup);
std::unique_ptr<Op> make_batch_norm(const OpSetup& setup);
/// Also for the sum of a residual.
std::unique_ptr<Op> make_activation(const OpSetup& setup);
std::unique_ptr<Op> make_dropout(const OpSetup& setup);
std::unique_ptr<Op> make_flatten(const OpSetup& setup);
std::unique_ptr<Op> make_loss(const OpSetup& setup);

}  // namespace paceline::cuda
