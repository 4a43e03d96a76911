#pragma once

#include <functional>
#include <limits>
#include <optional>

#include "reference/arrays.h"
#include "reference/layout.h"

namespace paceline::reference {

/// What the layers share while one batch goes forward and back.
struct Pass {
  const Arrays* tensors = nullptr;
  /// Empty for inference.
  std::optional<Moment> training;

  /// Batch norm's running statistics after this batch.
  Arrays statistics;
  /// Of the trainable tensors, filled in on the way back.
  Arrays gradients;
  /// See Outcome::margin.
  double margin = std::numeric_limits<double>::infinity();

  int dropouts_met = 0;
  bool weights_met = false;
};

/// What a layer made of its input.
struct Applied {
  Samples output;
  /// Turns the output's gradient into the input's. Needs the Pass and the Sequence to be alive.
  std::function<Samples(const Samples&)> backward;
};

Applied apply_layers(const Sequence& sequence, const Samples& input, Pass& pass);

}  // namespace paceline::reference
