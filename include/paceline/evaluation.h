/// @file
/// Scores and predictions.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "paceline/export.h"

namespace paceline {

/// Counts of samples, as confusion[true class][predicted class].
using Confusion = std::vector<std::vector<int64_t>>;

/// The matrix under a heading or, for many classes, the commonest mistakes.
PACELINE_API std::string confusion_text(const Confusion& confusion,
                                        const std::vector<std::string>& classes);

/// How far a regression's values are from the targets, in the targets' units.
struct Errors {
  /// The root of the mean squared error.
  double rmse = 0;
  /// The mean absolute error.
  double mae = 0;
  /// Absent if all targets are the same.
  std::optional<double> r2;
};

/// How well a model does on labelled samples.
struct Evaluation {
  /// How many were scored.
  int64_t samples = 0;
  /// The mean of the model's loss, without label smoothing or class weights. For regression it is
  /// in the targets' units, squared.
  double loss = 0;
  /// From 0 to 1.
  double accuracy = 0;
  /// Empty for regression.
  Confusion confusion;
  /// Present for regression, in place of the accuracy and the confusion.
  std::optional<Errors> errors;
};

/// What a model makes of some samples. Classes are indices into Model::classes().
struct Predictions {
  /// Each sample's most probable class; the first one in a tie.
  std::vector<int32_t> labels;
  /// One row for each sample, with a value for each class.
  std::vector<float> probabilities;
  /// For regression, in place of those: each sample's value.
  std::vector<float> values;
  /// Each sample's image file, or else its input, a colon and its index there from 0.
  std::vector<std::string> names;
  /// For each of Model::id_columns(), each sample's cell.
  std::vector<std::vector<std::string>> ids;

  /// One sample's row.
  std::span<const float> probabilities_of(size_t sample) const {
    const size_t classes = probabilities.size() / labels.size();
    return std::span(probabilities).subspan(sample * classes, classes);
  }
};

}  // namespace paceline
