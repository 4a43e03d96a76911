#pragma once

#include <optional>

#include "data/dataset.h"
#include "data/open.h"
#include "recipe/settings.h"

namespace paceline {

/// Which samples train and which validate. Both lists ascend.
struct Holdout {
  /// Of the training split.
  Rows train_rows;
  /// Of validation_data(). Empty if there is no validation.
  Rows validation_rows;
  /// Present if `data.validation` is a path.
  std::optional<Dataset> separate;

  const Dataset& validation_data(const Splits& splits) const {
    return separate ? *separate : splits.train;
  }
};

/// Applies `data.validation`. A count or a fraction takes from each class in proportion, chosen by
/// `split_seed` alone, and leaves each class a sample to train on. Throws InputError if it cannot.
Holdout hold_out(const Splits& splits, const DataSettings& settings);

}  // namespace paceline
