#include "cuda/executor.h"

#include <algorithm>
#include <bit>

namespace paceline::cuda {
namespace {

/// In the order of NodeKind.
constexpr std::array kMakers{make_input,      make_conv,       make_pool,       make_pool,
                             make_batch_norm, make_activation, make_activation, make_dropout,
                             make_flatten,    make_loss};

/// A power of two.
int inference_samples(const Graph& graph, const Tuning& tuning) {
  constexpr int64_t kMost = 2048;
  int64_t values = 0;
  for (const Node& node : graph) values += node.shape.size() * node.pool_size();
  return static_cast<int>(
      std::bit_floor<uint64_t>(std::clamp<int64_t>(tuning.inference_values / values, 1, kMost)));
}

}  // namespace

Executor::Executor(Model& model, Mode mode, Range stage)
    : model_(model),
      mode_(mode),
      graph_(build_graph(model.network, mode)),
      samples_(mode == Mode::kTraining ? model.options.batch_size
                                       : inference_samples(graph_, model.options.tuning)),
      ports_(graph_.size()),
      ops_(graph_.size()) {
  // Inference reads the logits where they lie, so it has no use for the last node.
  if (stage.size() == 0) stage = {0, std::ssize(graph_) - (mode == Mode::kInference ? 1 : 0)};
  const auto begin = static_cast<int>(stage.begin);
  const auto end = static_cast<int>(stage.end);
  if (begin > 0) add_port(begin - 1);
  for (int index = begin; index < end; ++index) {
    if (graph_[index].kind != NodeKind::kOutput) add_port(index);
    add_op(index);
    add_task(index, /*is_backward=*/false);
  }
  for (int index = end - 1; index >= begin; --index) {
    if (graph_[index].needs_gradient && graph_[index].kind != NodeKind::kOutput)
      add_task(index, /*is_backward=*/true);
  }
}

void Executor::forward(const Context& context) const {
  for (const Task& task : tasks_) {
    if (!task.is_backward) task.queue(context);
  }
}

void Executor::backward(const Context& context) const {
  for (const Task& task : tasks_) {
    if (task.is_backward) task.queue(context);
  }
  context.queue.join();
}

/// By the largest batch, so that a small one tries the methods that will be used.
bool Executor::by_library(const Node& node) const {
  if (node.kind != NodeKind::kConv) return false;
  const Tuning& tuning = model_.options.tuning;
  const Network& network = model_.network;
  return network.parameters[node.parameters.front()].fan_in >= tuning.library_terms &&
         samples_ * multiply_adds(node, network) >= tuning.library_work;
}

/// A node's arrays are in bf16 only where a library must have them so.
bool Executor::is_rounded(int node) const {
  if (mode_ == Mode::kInference || model_.options.precision != Precision::kBf16) return false;
  const Node& own = graph_[node];
  if (by_library(own) && !is_matrix_product(own, graph_[own.inputs.front().node].shape))
    return true;
  return std::ranges::any_of(graph_, [&](const Node& reader) {
    return by_library(reader) && reader.inputs.front().node == node;
  });
}

void Executor::add_port(int index) {
  const Shape& shape = graph_[index].shape;
  const bool bf16 = is_rounded(index);
  const auto array = [&] {
    return model_.arena.values(samples_ * shape.pixels(), shape.channels, bf16);
  };
  ports_[index] = {shape, array(), graph_[index].needs_gradient ? array() : Values{}};
}

void Executor::add_op(int index) {
  const Node& node = graph_[index];
  OpSetup setup{
      .node = node,
      .network = model_.network,
      .preprocessing = model_.preprocessing,
      .options = model_.options,
      .parameters = model_.parameters,
      .arena = model_.arena,
      .mode = mode_,
      .samples = samples_,
      .output = ports_[index],
      .passes_gradient = !node.inputs.empty() && graph_[node.inputs.front().node].needs_gradient,
      .by_library = by_library(node)};
  for (const Edge& edge : node.inputs)
    setup.inputs.push_back({ports_[edge.node], edge.adds_gradient});
  ops_[index] = kMakers[static_cast<int>(node.kind)](setup);
}

void Executor::add_task(int index, bool is_backward) {
  const Node& node = graph_[index];
  const std::string method = ops_[index]->method();
  const bool two_products = is_backward && graph_[node.inputs.front().node].needs_gradient;
  const bool bf16 = by_library(node) && is_rounded(node.inputs.front().node);
  tasks_.push_back({ops_[index].get(), is_backward,
                    fmt::format("{} {}{}", is_backward ? "backward" : "forward", node.name,
                                method.empty() ? "" : " (" + method + ")"),
                    (two_products ? 4 : 2) * multiply_adds(node, model_.network),
                    bf16 ? Precision::kBf16 : Precision::kFp32});
}

}  // namespace paceline::cuda
