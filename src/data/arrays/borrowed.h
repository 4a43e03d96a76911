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

/// A table of numbers. Throws InputError unless there is a distinct name for each value of a
/// sample, or none at all.
TableLayout layout_of_columns(const std::vector<std::string>& names, const Shape& shape);

}  // namespace paceline
