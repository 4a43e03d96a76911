#pragma once

#include <filesystem>

#include "data/format.h"

// NumPy's and Rudra's arrays, paired into splits by names such as x_train and y_train.
namespace paceline {

/// Whether it is named as one array's file is: .npy, .bin, .bin8 or .bin32.
bool is_array_file(const std::filesystem::path& file);

/// Pairs the array files of a folder.
SplitReaders find_array_splits(const std::filesystem::path& folder);

/// The same, but only if some are named as labels.
SplitReaders find_labelled_array_splits(const std::filesystem::path& folder);

/// Pairs the keys of a .npz file. Throws InputError, which lists them, if none are samples.
SplitReaders find_npz_splits(const std::filesystem::path& archive);

/// Reads this file of samples and, where labels are wanted, the file of labels beside it.
SplitReader array_file_reader(const std::filesystem::path& samples);

}  // namespace paceline
