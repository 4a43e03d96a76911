#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "data/format.h"

namespace paceline {

/// Whether it is named as a PNG or JPEG file is.
bool is_image_file(const std::filesystem::path& file);

/// From some of them: colour if any is, and the median size, shrunk to at most 128 pixels a side.
Shape typical_shape(const std::vector<std::string>& files);

/// Decodes `files` into samples of one shape: that of the request, or else a typical one of theirs.
/// Files that are skipped as broken are missing from the result's `files`. `origin` names them all.
/// A large set is decoded once, into the cache, if that is a folder. Throws InputError.
Dataset read_images(std::vector<std::string> files, const std::string& origin,
                    const Request& request);

}  // namespace paceline
