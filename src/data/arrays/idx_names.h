#pragma once

#include <filesystem>

#include "data/format.h"

namespace paceline {

/// Pairs the IDX files of a folder by their names, such as train-images-idx3-ubyte and
/// train-labels-idx1-ubyte.
SplitReaders find_idx_splits(const std::filesystem::path& folder);

/// The same for one of several sets in a folder, named as FOLDER/emnist-letters.
SplitReaders find_idx_set(const std::filesystem::path& prefix);

/// Reads this file of samples and, where labels are wanted, the file of labels beside it.
SplitReader idx_file_reader(const std::filesystem::path& samples);

}  // namespace paceline
