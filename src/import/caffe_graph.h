#pragma once

#include <vector>

#include "import/entry.h"
#include "recipe/settings.h"

namespace paceline::importing {

struct Chain {
  /// From the data layer to the loss.
  std::vector<Layer> layers;
  /// Those that do not lead to the loss.
  std::vector<const Entry*> dead_ends;
};

/// Follows the tops and bottoms of `layers`, among which are `data` and `loss`. Refuses a graph
/// that is not a chain with nested residuals.
Chain chain_of(const std::vector<const Entry*>& layers, const Entry& data, const Entry& loss);

}  // namespace paceline::importing
