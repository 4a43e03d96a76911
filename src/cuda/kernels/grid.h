#pragma once

#include <bit>
#include <cstdint>

#include "base/rounding.h"
#include "base/shape.h"
#include "cuda/kernels/values.h"

namespace paceline::cuda {

/// Kernels count in an int, which a card does twice as fast. This leaves room to round up.
inline constexpr int64_t kMaxArraySize = 2'000'000'000;

/// Divides an int that is not negative by multiplying, since a card has no instruction to divide.
class Divisor {
 public:
  struct Parts {
    int quotient;
    int remainder;
  };

  explicit Divisor(int64_t value = 1)
      : value_(static_cast<int>(value)),
        shift_(31 + static_cast<int>(std::bit_width(static_cast<uint32_t>(value - 1)))),
        factor_(static_cast<uint32_t>((uint64_t{1} << shift_) / value + 1)) {}

  PACELINE_ELEMENTWISE int value() const { return value_; }

  PACELINE_ELEMENTWISE Parts divide(int number) const {
    const auto quotient =
        static_cast<int>(uint64_t{factor_} * static_cast<uint32_t>(number) >> shift_);
    return {quotient, number - quotient * value_};
  }

 private:
  int value_;
  int shift_;
  uint32_t factor_;
};

/// Whether it is from 0 to `count` - 1, in one comparison.
PACELINE_ELEMENTWISE bool is_index(int number, int count) {
  return static_cast<unsigned>(number) < static_cast<unsigned>(count);
}

struct Place {
  int sample;
  int row;
  int column;
};

/// A quad of one pixel, by its first channel. Pixels are counted through the whole batch.
struct Cell {
  int pixel;
  int channel;
};

/// The sizes of a batch of images, and the ways to count its parts.
struct Grid {
  int samples;
  int channels;
  Divisor height;
  Divisor width;
  Divisor quads;

  Grid(int sample_count, const Shape& shape)
      : samples(sample_count),
        channels(shape.channels),
        height(shape.height),
        width(shape.width),
        quads(divide_up(shape.channels, kQuad)) {}

  PACELINE_ELEMENTWISE int area() const { return height.value() * width.value(); }
  PACELINE_ELEMENTWISE int pixels() const { return samples * area(); }
  PACELINE_ELEMENTWISE int cells() const { return pixels() * quads.value(); }

  PACELINE_ELEMENTWISE Cell cell(int index) const {
    const Divisor::Parts parts = quads.divide(index);
    return {parts.quotient, parts.remainder * kQuad};
  }

  PACELINE_ELEMENTWISE int index_of(Cell cell) const {
    return cell.pixel * quads.value() + (cell.channel >> 2);
  }

  PACELINE_ELEMENTWISE Place place(int pixel) const {
    const Divisor::Parts across = width.divide(pixel);
    const Divisor::Parts down = height.divide(across.quotient);
    return {down.quotient, down.remainder, across.remainder};
  }

  PACELINE_ELEMENTWISE int pixel(Place place) const {
    return (place.sample * height.value() + place.row) * width.value() + place.column;
  }

  PACELINE_ELEMENTWISE bool holds(int row, int column) const {
    return is_index(row, height.value()) && is_index(column, width.value());
  }

  /// Within its sample, in channel, row, column order.
  PACELINE_ELEMENTWISE int canonical_index(Place place, int channel) const {
    return channel * area() + place.row * width.value() + place.column;
  }
};

}  // namespace paceline::cuda
