#pragma once

#include <algorithm>

#include "cuda/kernels/grid.h"
#include "cuda/kernels/step.h"
#include "data/augment.h"

namespace paceline::cuda {

/// Gathers a step's samples, and distorts, pads and normalises them.
struct ReadInput {
  Grid grid;
  Values output;
  StepSlot step;
  Shape stored;
  int pad;
  Values centre;
  Values scale;
  bool augments;
  AugmentSettings augment;
  uint64_t seed;

  PACELINE_ELEMENTWISE int items() const { return grid.cells(); }

  PACELINE_ELEMENTWISE void operator()(int item) const {
    const Cell cell = grid.cell(item);
    const Place place = grid.place(cell.pixel);
    const Quad raw = augments
                         ? distorted(place, cell.channel)
                         : read({place.sample, place.row - pad, place.column - pad}, cell.channel);
    const Quad centres = centre.load(0, cell.channel);
    const Quad scales = scale.load(0, cell.channel);
    output.store(cell.pixel, cell.channel,
                 quad_of([&](int i) { return (raw[i] - centres[i]) * scales[i]; }));
  }

  /// Zero outside the stored image.
  PACELINE_ELEMENTWISE Quad read(Place place, int channel) const {
    if (!is_index(place.row, stored.height) || !is_index(place.column, stored.width)) return {};
    const int64_t row = int64_t{step.samples[place.sample].row} * stored.height + place.row;
    const int64_t first = (row * stored.width + place.column) * stored.channels + channel;
    const void* values = step.record->stored;
    const bool bytes = step.record->stored_as_bytes;
    return quad_of([&](int i) -> float {
      if (channel + i >= stored.channels) return 0;
      if (bytes) return static_cast<const uint8_t*>(values)[first + i];
      return static_cast<const float*>(values)[first + i];
    });
  }

  /// Bilinear.
  PACELINE_ELEMENTWISE Quad distorted(Place place, int channel) const {
    const Distortion distortion =
        draw_distortion(augment, seed, step.record->epoch, step.record->position + place.sample);
    const Spot spot =
        Warp(distortion, stored, pad)
            .source_of({static_cast<float>(place.row), static_cast<float>(place.column)});
    const float y = std::min(std::max(spot.row, -1.0F), static_cast<float>(stored.height));
    const float x = std::min(std::max(spot.column, -1.0F), static_cast<float>(stored.width));
    const auto top = static_cast<int>(std::floor(y));
    const auto left = static_cast<int>(std::floor(x));
    const auto along = [&](int row) {
      return mix(read({place.sample, row, left}, channel),
                 read({place.sample, row, left + 1}, channel), x - static_cast<float>(left));
    };
    return mix(along(top), along(top + 1), y - static_cast<float>(top));
  }

  PACELINE_ELEMENTWISE static Quad mix(const Quad& from, const Quad& to, float share) {
    return quad_of([&](int i) { return from[i] + (to[i] - from[i]) * share; });
  }
};

}  // namespace paceline::cuda
