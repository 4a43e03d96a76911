#pragma once

#include <optional>
#include <string>

#include "data/dataset.h"

namespace paceline {

/// Labelled data, ready for training.
struct Splits {
  /// The sorted distinct labels of the training split.
  Classes classes;
  Dataset train;
  /// Has the shape, element type and class indices of `train`.
  std::optional<Dataset> test;
};

// `source` is the name of a data set (see catalogue.h), which is downloaded if need be, a folder,
// or one file of samples. Whatever is wrong with it throws InputError.

Splits open_splits(const std::string& source);

/// Reads only the test split where there is one, else the only split. Its labels become indices
/// into `classes`; one that is not among them is an error.
Dataset open_for_evaluation(const std::string& source, const Classes& classes);

/// The same samples without labels, so no file of labels is needed.
Dataset open_for_prediction(const std::string& source);

/// Throws InputError unless `other` has the shape and element type of `train`.
void require_alike(const Dataset& other, const Dataset& train);

}  // namespace paceline
