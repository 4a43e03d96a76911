#pragma once

#include <filesystem>

#include "data/format.h"

namespace paceline {

/// data_batch_1.bin to data_batch_5.bin, and test_batch.bin.
SplitReaders find_cifar_splits(const std::filesystem::path& folder);

SplitReader cifar_file_reader(const std::filesystem::path& batch);

/// Throws InputError, which says what to get instead, if `path` is CIFAR-10's Python version.
void reject_pickled_cifar(const std::filesystem::path& path);

}  // namespace paceline
