#pragma once

#include <filesystem>
#include <functional>

#include "data/format.h"

namespace paceline {

using Visit = std::function<void(const std::filesystem::path&)>;

/// Goes through the visible entries in any order, which spares a large folder a sorted copy.
void visit_entries(const std::filesystem::path& folder, const Visit& on_folder,
                   const Visit& on_file);

/// One split: a folder of images for each class. Without labels, it reads every image below it.
SplitReader image_folder_reader(const std::filesystem::path& folder);

/// Of the images below it; see typical_shape.
Shape typical_shape_in(const std::filesystem::path& folder);

SplitReader image_file_reader(const std::filesystem::path& file);

}  // namespace paceline
