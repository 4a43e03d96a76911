#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

#include "base/portable.h"
#include "base/random.h"
#include "base/shape.h"
#include "recipe/settings.h"

namespace paceline {

/// What is done to one training image: it is mirrored, then scaled and turned about its centre,
/// then moved.
struct Distortion {
  bool flip = false;
  float scale = 1;
  /// In radians, clockwise.
  float angle = 0;
  int down = 0;
  int right = 0;
};

/// `position` is the sample's place in the epoch.
PACELINE_ELEMENTWISE Distortion draw_distortion(const AugmentSettings& most, uint64_t seed,
                                                uint64_t epoch, uint64_t position) {
  const RandomKey key = RandomKey(seed, RandomUse::kAugment) / epoch / position;
  const auto either_way = [&](int index, double bound) {
    return static_cast<float>((2 * key.uniform(index) - 1) * bound);
  };
  const auto shift = [&](int index) {
    return static_cast<int>(key.below(index, 2 * most.shift + 1)) - most.shift;
  };
  return {most.flip && key.below(0, 2) == 1, 1 + either_way(1, most.scale),
          either_way(2, most.rotate * std::numbers::pi / 180), shift(3), shift(4)};
}

/// A place in an image, in pixels from its first.
struct Spot {
  float row = 0;
  float column = 0;
};

/// Where each pixel of a distorted image comes from. Shifts and flips alone give whole numbers.
class Warp {
 public:
  /// The distorted image has `pad` more pixels on each side than the `stored` one.
  PACELINE_ELEMENTWISE Warp(const Distortion& distortion, const Shape& stored, int pad)
      : centre_{static_cast<float>(stored.height - 1) / 2,
                static_cast<float>(stored.width - 1) / 2},
        moved_centre_{centre_.row + static_cast<float>(pad + distortion.down),
                      centre_.column + static_cast<float>(pad + distortion.right)},
        along_(std::cos(distortion.angle) / distortion.scale),
        across_(std::sin(distortion.angle) / distortion.scale),
        mirror_(distortion.flip ? -1 : 1) {}

  PACELINE_ELEMENTWISE Spot source_of(Spot pixel) const {
    const float down = pixel.row - moved_centre_.row;
    const float right = pixel.column - moved_centre_.column;
    return {centre_.row + along_ * down - across_ * right,
            centre_.column + mirror_ * (across_ * down + along_ * right)};
  }

 private:
  Spot centre_;
  Spot moved_centre_;
  float along_;
  float across_;
  float mirror_;
};

}  // namespace paceline
