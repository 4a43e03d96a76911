#pragma once

#include <span>
#include <string>

#include "data/format.h"

namespace paceline {

/// Numbers come first, by value, and then other names, bytewise.
void sort_names(std::vector<std::string>& names);

/// Of two names that differ only in case or a last full stop. `place` is where they are.
void warn_of_lookalikes(const std::vector<std::string>& names, std::string_view place);

/// Whether labels are better taken for measurements than for the numbers of classes.
bool look_like_measurements(std::span<const double> labels);

// These give `split` a label for each sample. They throw InputError if there are too many classes.

/// As classes, which must be whole numbers, or as targets. `origin` names the labels' file.
void set_numeric_labels(StoredSplit& split, std::span<const double> numbers, Labels wanted,
                        const std::string& origin);
void set_named_labels(StoredSplit& split, std::span<const std::string> names);
/// Each code is an index into `names`, some of which may be the same, or unused.
void set_coded_labels(StoredSplit& split, std::span<const int32_t> codes,
                      const std::vector<std::string>& names);

/// Turns classes that are named by numbers into targets. Throws InputError for any other name.
void make_targets_of_classes(StoredSplit& split);

/// Renumbers the labels by the names in `classes`. Throws InputError if one is not among them.
void match_classes(StoredSplit& split, const Classes& classes);

}  // namespace paceline
