/// @file
/// A net of one's own, under Paceline's optimizers, schedules, strategies and checkpoints.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "paceline/export.h"
#include "paceline/tensor.h"

namespace paceline {

/// What a net must fit.
struct Task {
  /// Of one sample, after padding: channels, height and width, or a count of features.
  std::vector<int64_t> input;
  /// One for each class, or 1 for regression.
  int outputs = 0;
  /// The recipe's, for the starting weights.
  int64_t seed = 0;
};

/// Samples as a net takes them: augmented, padded and normalised.
struct Minibatch {
  /// At least 1.
  int64_t size = 0;
  /// One sample after another, each in the order of Task::input.
  std::span<const float> inputs;
  /// Each sample's class index. Empty in regression and inference.
  std::span<const int32_t> labels;
  /// In regression, what each output should be: its target, standardised.
  std::span<const float> targets;
};

/// A tensor in Paceline's memory, which stays in one place for as long as its learner lives.
struct TensorView {
  /// As the learner gave it.
  std::vector<int64_t> shape;
  /// With the last axis running fastest.
  std::span<float> values;
  /// A copy of it keeps `values` alive for longer.
  std::shared_ptr<void> owner;
};

/// By the names that the learner gave them.
using TensorViews = std::map<std::string, TensorView>;

/// Computes gradients and outputs, on the host. Paceline holds the weights and updates them. One
/// thread uses it at a time. An exception from it ends the run.
class PACELINE_API CustomLearner {
 public:
  virtual ~CustomLearner() = default;

  /// The tensors to train. Their names and shapes must follow from the Task alone. All workers
  /// start from the values of the first.
  virtual Tensors initial_weights() = 0;

  /// Tensors that gradient() itself keeps up among the weights, such as running means. They are
  /// saved, and averaged over the workers.
  virtual Tensors initial_statistics() { return {}; }

  /// Returns the mean loss of the batch. Adds its gradient to `gradients`, which start at zero, and
  /// writes a row of `outputs` for each sample.
  virtual double gradient(const Minibatch& batch, const TensorViews& weights,
                          const TensorViews& gradients, std::span<float> outputs) = 0;

  /// Writes `outputs` alone. They are scored by the recipe's `model.loss`, so for cross_entropy
  /// they come before any softmax.
  virtual void infer(const Minibatch& batch, const TensorViews& weights,
                     std::span<float> outputs) = 0;
};

/// Is called once to learn the tensors' shapes, once for each worker, and once for each thread that
/// predicts. Simulated workers call it on their own threads.
using LearnerFactory = std::function<std::unique_ptr<CustomLearner>(const Task&)>;

}  // namespace paceline
