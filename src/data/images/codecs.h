#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "data/images/picture.h"

// A file's content chooses its decoder. Whatever is wrong with it throws InputError, with the
// reason alone.
namespace paceline {

struct Decoded {
  /// As stored. Without values if only the header was asked for.
  Picture picture;
  /// EXIF's TIFF structure. May be empty.
  std::string exif;
};

/// The shortest side that is needed, to which a JPEG may be shrunk while it is decoded. Without
/// one, only the header is read.
using Detail = std::optional<int>;

Decoded decode_png(std::string_view content, Detail detail);
Decoded decode_jpeg(std::string_view content, Detail detail);

/// Upright, with transparent parts on white.
Picture decode_image(std::string_view content, int shortest_side);

/// The shape of the whole upright picture, from its header.
Shape shape_of_image(std::string_view content);

std::string encode_png(const Picture& picture);

}  // namespace paceline
