#pragma once

#include "base/random.h"
#include "cuda/kernels/activation.h"
#include "cuda/kernels/grid.h"
#include "cuda/kernels/step.h"

namespace paceline::cuda {

/// An activation of one input, or of the sum of two.
struct Activate {
  Grid grid;
  Values input;
  Values addend;
  Activation activation;
  Values output;

  PACELINE_ELEMENTWISE int items() const { return grid.cells(); }

  PACELINE_ELEMENTWISE void operator()(int item) const {
    const Cell cell = grid.cell(item);
    Quad x = input.load(cell.pixel, cell.channel);
    if (addend) x += addend.load(cell.pixel, cell.channel);
    output.store(cell.pixel, cell.channel, activated(activation, x));
  }
};

struct ActivateBackward {
  Grid grid;
  /// See passed_back.
  Values known;
  Values gradient;
  Activation activation;
  Sink input_gradient;
  Sink addend_gradient;

  PACELINE_ELEMENTWISE int items() const { return grid.cells(); }

  PACELINE_ELEMENTWISE void operator()(int item) const {
    const Cell cell = grid.cell(item);
    const Quad passed = passed_back(activation, known.load(cell.pixel, cell.channel),
                                    gradient.load(cell.pixel, cell.channel));
    input_gradient.put(cell.pixel, cell.channel, passed);
    addend_gradient.put(cell.pixel, cell.channel, passed);
  }
};

/// Forward and backward alike.
struct Drop {
  Grid grid;
  Values from;
  Sink to;
  const StepRecord* step;
  uint64_t seed;
  int stream;
  double rate;
  float scale;

  PACELINE_ELEMENTWISE int items() const { return grid.cells(); }

  PACELINE_ELEMENTWISE void operator()(int item) const {
    const Cell cell = grid.cell(item);
    const Place place = grid.place(cell.pixel);
    const DropoutMask mask(seed, step->epoch, step->position + place.sample, stream, rate);
    const Quad x = from.load(cell.pixel, cell.channel);
    to.put(cell.pixel, cell.channel, quad_of([&](int i) {
             return mask.keeps(grid.canonical_index(place, cell.channel + i)) ? x[i] * scale : 0.0F;
           }));
  }
};

/// Between an image and its features in channel, row, column order, either way.
struct Flatten {
  /// The image's.
  Grid grid;
  Values from;
  Sink to;
  bool backward;

  PACELINE_ELEMENTWISE int items() const { return grid.cells(); }

  PACELINE_ELEMENTWISE void operator()(int item) const {
    const Cell cell = grid.cell(item);
    const Place place = grid.place(cell.pixel);
    for (int channel = cell.channel; channel < cell.channel + kQuad && channel < grid.channels;
         ++channel) {
      const int in_image = cell.pixel * grid.channels + channel;
      const int feature =
          place.sample * grid.area() * grid.channels + grid.canonical_index(place, channel);
      to.put(backward ? in_image : feature, from.at(backward ? feature : in_image));
    }
  }
};

/// Between fp32 and bf16, or onto what is there.
struct Transfer {
  int count;
  Values from;
  Sink to;

  PACELINE_ELEMENTWISE int items() const { return count; }
  PACELINE_ELEMENTWISE void operator()(int index) const { to.put(index, from.at(index)); }
};

}  // namespace paceline::cuda
