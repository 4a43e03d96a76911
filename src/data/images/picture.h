#pragma once

#include <cstdint>
#include <vector>

#include "base/shape.h"
#include "data/dataset.h"

namespace paceline {

/// Bytes in row, column, channel order: grey, or red, green and blue.
struct Picture {
  Shape shape;
  std::vector<uint8_t> values;

  static Picture blank(Shape shape, uint8_t value = 0);

  size_t offset(int64_t row, int64_t column) const {
    return (row * shape.width + column) * shape.channels;
  }
  uint8_t* at(int64_t row, int64_t column) { return &values[offset(row, column)]; }
  const uint8_t* at(int64_t row, int64_t column) const { return &values[offset(row, column)]; }
};

/// Throws InputError if an image of this size is beyond the limit.
void require_decodable_size(int64_t height, int64_t width);

/// Turns and mirrors it as EXIF's `orientation`, from 1 to 8, asks.
Picture upright(Picture picture, int orientation);
Shape upright(Shape shape, int orientation);

/// Grey is repeated for colour, and colour is weighed as ITU-R BT.601 does for grey.
Picture with_channels(Picture picture, int channels);

/// Stretches it, by the rule of Pillow's bilinear filter, which is part of what a model's input is.
Picture resized(Picture picture, int height, int width);

/// Copies what fits of `part` to that place, which may lie outside. Both have the same channels.
void paste(const Picture& part, int top, int left, Picture& whole);

/// One image of a data set, to be looked at. Floats are stretched to fill the range of bytes, and
/// of channels that are no colours only the first is taken.
Picture picture_of(const Dataset& data, int64_t row);

/// The first images of a data set, side by side.
Picture contact_sheet(const Dataset& data);

}  // namespace paceline
