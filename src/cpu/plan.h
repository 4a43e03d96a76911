#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "cpu/cpu.h"
#include "cpu/ops/op.h"
#include "cpu/storage.h"
#include "graph/phases.h"

namespace paceline::cpu {

/// What a learner's plans are made from.
struct Model {
  Model(Network layers, Preprocessing input, const Options& chosen, const Kernels& table);

  Network network;
  Preprocessing preprocessing;
  Options options;
  const Kernels& kernels;
  Storage storage;
};

/// A whole step of training or inference, decided once: its phases, ops and memory offsets.
class Plan {
 public:
  /// `model` must outlive the plan. The nodes of a pipeline's `stage` get phases of their own.
  Plan(const Model& model, Mode mode, Range stage = {});
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;

  const Model& model() const { return model_; }
  const Graph& graph() const { return graph_; }
  const std::vector<Phase>& phases() const { return phases_; }
  const Port& port(int64_t node) const { return ports_[node]; }
  Op& op(int node) const { return *ops_[node]; }

  /// The pass after which the node's gradients are complete.
  Pass last_pass(int node) const {
    return sharing_of(graph_[node]).weights_apart ? Pass::kWeights : Pass::kBackward;
  }
  /// Phases take their tiles up and down in turn, so that each starts with those in the cache.
  bool goes_down(size_t phase) const { return downwards_[phase]; }

  /// The most samples in a step.
  int batch_size() const { return batch_size_; }
  int threads() const { return threads_; }
  /// The most samples that a thread has in hand in that phase, and in any that is split by samples.
  int tile(size_t phase) const { return tiles_[phase]; }
  int own_tile() const { return own_tile_; }
  /// The arrays of the whole batch that the phase's tasks use, in the order of their first use.
  const std::vector<Place>& streams(size_t phase) const { return streams_[phase]; }

  /// Sizes in floats: of what threads share, and of what each has for itself.
  int64_t derived_size() const { return needs_.derived; }
  int64_t batch_arrays_size() const { return batch_arrays_size_; }
  int64_t own_gradients_size() const { return own_gradients_size_; }
  int64_t own_arrays_size() const { return own_arrays_size_; }
  int64_t sums_size() const { return needs_.sums; }
  int64_t own_size() const {
    return own_gradients_size_ + own_arrays_size_ + needs_.sums + needs_.scratch;
  }
  int64_t size() const { return derived_size() + batch_arrays_size_ + threads_ * own_size(); }

  std::string name_of(const Task& task) const;
  std::string method_of(const Task& task) const;

 private:
  int largest_tile() const { return *std::max_element(tiles_.begin(), tiles_.end()); }
  bool is_wide(const Node& node) const;
  void choose_threads();
  Sharing sharing_of(const Node& node) const;
  void choose_phases(Range stage);
  void choose_tiles();
  int choose_tile(const Phase& phase) const;
  int64_t addressable_samples() const;
  MethodChoice choice_for(const Node& node) const;
  std::vector<Place> streams_of(const Phase& phase) const;
  void place_arrays();
  std::unique_ptr<Op> make_op(int index);

  const Model& model_;
  Mode mode_;
  Graph graph_;
  std::vector<Port> ports_;
  std::vector<Phase> phases_;
  std::vector<std::unique_ptr<Op>> ops_;
  int batch_size_ = 0;
  int threads_ = 1;
  bool by_rows_ = false;
  std::vector<int> tiles_;
  int own_tile_ = 1;
  std::vector<bool> downwards_;
  std::vector<std::vector<Place>> streams_;
  Needs needs_;
  int64_t batch_arrays_size_ = 0;
  int64_t own_gradients_size_ = 0;
  int64_t own_arrays_size_ = 0;
};

}  // namespace paceline::cpu
