#pragma once

#include <filesystem>

#include "data/format.h"

namespace paceline {

/// Whether an image lies in it, or a few folders below.
bool holds_images(const std::filesystem::path& folder);

/// Finds folders such as train/, val/ and test/, or else takes all the images for one split.
SplitReaders find_image_splits(const std::filesystem::path& folder);

/// The same, but only if it has a training split with folders of classes.
SplitReaders find_labelled_image_splits(const std::filesystem::path& folder);

}  // namespace paceline
