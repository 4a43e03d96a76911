#pragma once

#include "data/dataset.h"
#include "recipe/settings.h"

namespace paceline {

/// Which samples train and which validate. Both lists ascend.
struct Holdout {
  Rows train_rows;
  /// Empty if there is no validation.
  Rows validation_rows;
};

/// Applies a `data.validation` that is a count or a fraction; any other leaves all rows to train.
/// It takes from each class in proportion, chosen by `split_seed` alone, and leaves each class a
/// sample to train on. Throws InputError if it cannot.
Holdout split_rows(const Dataset& data, const DataSettings& settings);

}  // namespace paceline
