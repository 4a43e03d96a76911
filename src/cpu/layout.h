#pragma once

#include <cstdint>
#include <vector>

#include "base/rounding.h"
#include "base/shape.h"
#include "graph/graph.h"

namespace paceline::cpu {

/// Floats in a cache line.
constexpr int kLine = 16;

/// Grey and colour images are packed tightly if only convs read them, which take any pitch.
constexpr int kMaxTightChannels = 4;

/// An odd number of cache lines. Rows that far apart use all of a cache's sets, where rows a power
/// of two apart would evict each other.
constexpr int64_t odd_lines(int64_t floats) {
  return (divide_up(floats, kLine) | 1) * kLine;
}

/// The offsets 0, stride, 2 * stride and so on.
std::vector<int32_t> strided(int64_t count, int64_t stride);

/// How one sample of a node's value or gradient lies in memory: rows of pixels of channels, inside
/// a border that holds the padding of the convs that read it.
struct Layout {
  Shape shape;
  /// From one pixel to the next: whole vectors, unless the layout is tight.
  int pitch = 0;
  /// The border above and to the left, and below and to the right.
  Extent before;
  Extent after;

  int64_t row_pitch() const { return int64_t{pitch} * (before.width + shape.width + after.width); }
  int64_t sample_pitch() const {
    return odd_lines(row_pitch() * (before.height + shape.height + after.height));
  }
  bool has_border() const { return before != Extent{} || after != Extent{}; }

  /// Negative places are in the border.
  int32_t offset(int64_t row, int64_t column) const {
    return static_cast<int32_t>((row + before.height) * row_pitch() +
                                (column + before.width) * pitch);
  }

  /// Of every pixel of that many samples.
  std::vector<int32_t> pixel_offsets(int samples) const;
};

/// The layout of each node. Throws InputError if a sample is too large for 32-bit offsets.
std::vector<Layout> plan_layouts(const Graph& graph, int lanes);

}  // namespace paceline::cpu
