#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/random.h"
#include "data/dataset.h"

namespace paceline {

/// Not std::shuffle, whose order differs between standard libraries.
void shuffle(Rows& rows, RandomKey key);

/// One list for each class that occurs among `rows`, in the order of the classes. Without
/// labels, all are one class.
std::vector<Rows> rows_by_class(std::span<const uint32_t> rows, std::span<const int32_t> labels);

}  // namespace paceline
