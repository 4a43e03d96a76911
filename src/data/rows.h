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

/// At most `most` places, at even distances from all over a list of `size`.
std::vector<size_t> evenly_spaced(size_t size, size_t most);

}  // namespace paceline
