#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cuda/model.h"
#include "cuda/ops/op.h"

namespace paceline::cuda {

/// Owns the ops and arrays of a graph, and queues its passes.
class Executor {
 public:
  /// The model must outlive it, and keeps its memory. Given a `stage`, it has only those nodes.
  Executor(Model& model, Mode mode, Range stage = {});

  /// The largest batch.
  int samples() const { return samples_; }
  const Graph& graph() const { return graph_; }
  /// Of one of its nodes, or of the one before them.
  const Port& port(int64_t node) const { return ports_[node]; }

  /// One op in one direction.
  struct Task {
    const Op* op;
    bool is_backward;
    /// Such as "forward 0 conv+relu (cuDNN)".
    std::string name;
    double flops_per_sample;
    Precision precision;

    void queue(const Context& context) const {
      is_backward ? op->backward(context) : op->forward(context);
    }
  };
  /// In their order.
  const std::vector<Task>& tasks() const { return tasks_; }

  /// In training it ends with the loss.
  void forward(const Context& context) const;
  void backward(const Context& context) const;

 private:
  bool by_library(const Node& node) const;
  bool is_rounded(int node) const;
  void add_port(int index);
  void add_op(int index);
  void add_task(int index, bool is_backward);

  Model& model_;
  Mode mode_;
  Graph graph_;
  int samples_;
  std::vector<Port> ports_;
  std::vector<std::unique_ptr<Op>> ops_;
  std::vector<Task> tasks_;
};

}  // namespace paceline::cuda
