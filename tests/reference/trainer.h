#pragma once

#include <map>
#include <string>

#include "recipe/settings.h"
#include "reference/arrays.h"
#include "reference/layout.h"
#include "reference/optimizer.h"

/// The yardstick for the engines: a plain trainer in double precision, with PyTorch's layout and
/// meaning. Of the product's logic it uses only dropout's mask.
namespace paceline::reference {

/// What one training batch gives.
struct Outcome {
  /// The mean over the batch, label smoothing included.
  double loss = 0;
  /// The samples whose first largest logit is that of their label.
  int correct = 0;
  /// Of the trainable tensors.
  Arrays gradients;
  /// Batch norm's running statistics after this batch.
  Arrays statistics;
  /// The least distance of a ReLU's input from zero, or of a max pool's winner from a rival, as a
  /// share of the root mean square of that layer's input. Near fp32's rounding error, an engine may
  /// rightly choose otherwise and get other gradients. Exact zeros and ties do not count, nor do
  /// choices that no gradient passes. Infinite if there was no choice.
  double margin = 0;
};

class Trainer {
 public:
  /// `input` includes the preprocessing's padding. Throws std::invalid_argument if the layers do
  /// not fit it, or `tensors` are not exactly theirs.
  Trainer(const ModelSettings& model, const OptimizerSettings& optimizer, Shape input,
          Arrays tensors);

  /// The forward and backward pass. Changes nothing.
  Outcome gradient(const LabelledBatch& batch) const;

  /// Also moves the weights and the running statistics.
  Outcome step(const LabelledBatch& batch, double rate_factor = 1);

  /// The last layer's values, with no dropout and with the running statistics.
  Samples infer(const Samples& inputs) const;

  const Arrays& tensors() const { return tensors_; }

 private:
  Sequence layers_;
  Loss loss_;
  double label_smoothing_;
  OptimizerSettings optimizer_;
  Arrays tensors_;
  std::map<std::string, TensorOptimizer> optimizers_;
};

}  // namespace paceline::reference
