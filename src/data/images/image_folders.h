#pragma once

#include <filesystem>

#include "data/format.h"

namespace paceline {

/// One split: a folder of images for each class. Without labels, it reads every image below it.
SplitReader image_folder_reader(const std::filesystem::path& folder);

/// Of the images below it; see typical_shape.
Shape typical_shape_in(const std::filesystem::path& folder);

SplitReader image_file_reader(const std::filesystem::path& file);

}  // namespace paceline
