#include "data/canonical.h"

#include <cmath>

namespace paceline {
namespace {

/// One channel of a stored sample, with zeros all round.
template <class Value>
struct Plane {
  const Value* first;
  Shape shape;

  float at(int row, int column) const {
    if (row < 0 || row >= shape.height || column < 0 || column >= shape.width) return 0;
    return first[(int64_t{row} * shape.width + column) * shape.channels];
  }

  /// Bilinear.
  float at(Spot spot) const {
    const float top = std::floor(spot.row);
    const float left = std::floor(spot.column);
    const auto along = [&](int row) {
      const auto column = static_cast<int>(left);
      return std::lerp(at(row, column), at(row, column + 1), spot.column - left);
    };
    return std::lerp(along(static_cast<int>(top)), along(static_cast<int>(top) + 1),
                     spot.row - top);
  }
};

template <class Value>
void read_values(const Value* sample, const Preprocessing& preprocessing,
                 const std::optional<Distortion>& distortion, float* input) {
  const Shape padded = preprocessing.padded_shape();
  const int pad = preprocessing.pad;
  const Warp warp(distortion.value_or(Distortion()), preprocessing.shape, pad);
  for (int channel = 0; channel < padded.channels; ++channel) {
    const Plane<Value> plane{sample + channel, preprocessing.shape};
    const float centre = preprocessing.centre(channel);
    const float scale = preprocessing.scale(channel);
    for (int row = 0; row < padded.height; ++row) {
      for (int column = 0; column < padded.width; ++column) {
        const Spot pixel{static_cast<float>(row), static_cast<float>(column)};
        const float raw =
            distortion ? plane.at(warp.source_of(pixel)) : plane.at(row - pad, column - pad);
        *input++ = (raw - centre) * scale;
      }
    }
  }
}

}  // namespace

void read_canonical(const Dataset& data, int64_t row, const Preprocessing& preprocessing,
                    const std::optional<Distortion>& distortion, std::span<float> input) {
  const void* sample = data.sample(row);
  if (data.element == Element::kByte)
    return read_values(static_cast<const uint8_t*>(sample), preprocessing, distortion,
                       input.data());
  read_values(static_cast<const float*>(sample), preprocessing, distortion, input.data());
}

}  // namespace paceline
