#pragma once

#include <filesystem>

#include "data/format.h"

namespace paceline {

/// A folder of images for each class, perhaps under train/, val/ and test/. Images that lie in no
/// class's folder have no labels.
SplitReaders find_image_splits(const std::filesystem::path& folder);

SplitReader image_file_reader(const std::filesystem::path& file);

}  // namespace paceline
