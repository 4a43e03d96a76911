#pragma once

#include <optional>
#include <span>

#include "data/form.h"
#include "data/images/picture.h"

// Images of one shape on a plain background, such as digits.
namespace paceline {

/// From some of `rows`. Nothing unless they are images of bytes on one dark or light background.
std::optional<Ink> measure_ink(const Dataset& data, std::span<const uint32_t> rows);

/// Warns of images that are light where `ink` is dark, or the reverse.
void warn_of_other_background(const Dataset& data, const Ink& ink);

/// The shape in `picture`, with the background and extent of `ink` and its weight in the middle.
Picture centred(const Picture& picture, const Ink& ink, int height, int width);

}  // namespace paceline
