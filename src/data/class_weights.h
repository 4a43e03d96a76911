#pragma once

#include <span>
#include <vector>

#include "data/dataset.h"
#include "recipe/settings.h"

namespace paceline {

/// The samples of each class among `rows`.
std::vector<int64_t> class_counts(const Dataset& data, std::span<const uint32_t> rows,
                                  size_t classes);

/// One weight for each class, or none. "balanced" is the inverse of each class's share of `counts`.
/// Throws InputError if those given do not fit the classes.
std::vector<float> resolve_class_weights(const ClassWeights& given, const Classes& classes,
                                         const std::vector<int64_t>& counts);

}  // namespace paceline
