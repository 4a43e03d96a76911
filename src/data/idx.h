#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "data/dataset.h"

namespace paceline {

// Both read a plain or gzipped IDX file of any element type, and throw InputError.

/// N×D features, or N×H×W or N×H×W×C images. Unsigned bytes stay in place; others become floats.
Dataset read_idx_samples(const std::filesystem::path& path);

std::vector<int64_t> read_idx_labels(const std::filesystem::path& path);

}  // namespace paceline
