#pragma once

#include "data/format.h"
#include "paceline/samples.h"

// Arrays in the caller's memory, which must outlive all that is made of them. Messages call them x
// and y.
namespace paceline {

/// `split` starts those names, and is empty or such as "validation ".
StoredSplit read_borrowed(const Samples& samples, const Request& request,
                          const std::string& split = "");

SplitReaders borrowed_splits(const Data& data);

/// A table of the data's `columns`. Its gaps get the means of `rows`. Throws InputError
/// unless there is a distinct name for each value of a sample.
TableLayout layout_of_columns(const Data& data, const Dataset& samples,
                              std::span<const uint32_t> rows, int threads);

}  // namespace paceline
