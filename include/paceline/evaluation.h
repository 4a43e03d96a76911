#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace paceline {

/// Counts of samples, as confusion[true class][predicted class].
using Confusion = std::vector<std::vector<int64_t>>;

/// The matrix under a heading or, for many classes, the commonest mistakes.
std::string confusion_text(const Confusion& confusion, const std::vector<std::string>& classes);

/// How well a model does on labelled samples.
struct Evaluation {
  int64_t samples = 0;
  /// The mean of the model's loss, without label smoothing.
  double loss = 0;
  /// From 0 to 1.
  double accuracy = 0;
  Confusion confusion;
};

/// What a model makes of some samples. Classes are indices into Model::classes().
struct Predictions {
  /// Each sample's most probable class; the first one in a tie.
  std::vector<int32_t> labels;
  /// One row for each sample, with a value for each class.
  std::vector<float> probabilities;
};

}  // namespace paceline
