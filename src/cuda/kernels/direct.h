#pragma once

#include <algorithm>

#include "cuda/kernels/epilogue.h"
#include "graph/window.h"

// Convs and dense layers that are too small or too thin for the libraries. Each pass is one launch,
// epilogue included. Weights lie in filter, row, column, channel order.

namespace paceline::cuda {

/// A conv's input, as the patches that its filters see.
struct Patches {
  /// A patch's first pixel, or a value's distance from that.
  struct Offset {
    int row;
    int column;
    int index;
  };

  Grid grid;
  Values input;
  Window window;
  Divisor channels;
  Divisor kernel_width;

  Patches(const Grid& input_grid, const Values& values, const Window& moves)
      : grid(input_grid),
        input(values),
        window(moves),
        channels(input_grid.channels),
        kernel_width(moves.size.width) {}

  /// The values in a patch, and so in a filter.
  PACELINE_ELEMENTWISE int size() const {
    return window.size.height * window.size.width * grid.channels;
  }

  /// Of the patch for that product.
  PACELINE_ELEMENTWISE Offset corner(Place product) const {
    const int row = product.row * window.stride.height - window.before.height;
    const int column = product.column * window.stride.width - window.before.width;
    return {row, column, grid.pixel({product.sample, row, column}) * grid.channels};
  }

  /// Of value number `term` in any patch.
  PACELINE_ELEMENTWISE Offset tap(int term) const {
    const Divisor::Parts pixel = channels.divide(term);
    const Divisor::Parts place = kernel_width.divide(pixel.quotient);
    return {place.quotient, place.remainder,
            grid.pixel({0, place.quotient, place.remainder}) * grid.channels + pixel.remainder};
  }

  PACELINE_ELEMENTWISE float at(Offset corner, Offset tap) const {
    return grid.holds(corner.row + tap.row, corner.column + tap.column)
               ? input.at(corner.index + tap.index)
               : 0;
  }
};

/// A thread takes a quad of filters at four places: a pool's window, or else four pixels.
struct DirectForward {
  static constexpr int kPlaces = 4;
  using Total = Pack<Quad, kPlaces>;
  static constexpr bool kTermsAdjacent = true;

  Patches patches;
  const float* weights;
  /// Its pool has at most kPlaces.
  Epilogue epilogue;

  PACELINE_ELEMENTWISE bool pools() const { return epilogue.pool_size() > 1; }
  PACELINE_ELEMENTWISE int terms() const { return patches.size(); }
  PACELINE_ELEMENTWISE int outputs() const {
    const Grid& grid = epilogue.grid;
    return (pools() ? grid.pixels() : (grid.pixels() + kPlaces - 1) / kPlaces) * grid.quads.value();
  }

  /// Spare places and filters repeat the last, which keeps tests out of the loop.
  PACELINE_ELEMENTWISE Total sum(int output, Terms taps) const {
    const Grid& grid = epilogue.grid;
    const Cell group = grid.cell(output);
    Patches::Offset corners[kPlaces];
    for (int i = 0; i < kPlaces; ++i) {
      corners[i] = patches.corner(
          pools() ? epilogue.product_place(group.pixel, std::min(i, epilogue.pool_size() - 1))
                  : grid.place(std::min(group.pixel * kPlaces + i, grid.pixels() - 1)));
    }
    const auto filters =
        quad_of([&](int i) { return std::min(group.channel + i, grid.channels - 1) * taps.end; });
    Total total{};
    for (int term = taps.first; term < taps.end; term += taps.step) {
      const Patches::Offset tap = patches.tap(term);
      const Quad weight = quad_of([&](int i) { return weights[filters[i] + term]; });
      for (int place = 0; place < kPlaces; ++place) {
        const float value = patches.at(corners[place], tap);
        for (int i = 0; i < kQuad; ++i) total[place][i] += value * weight[i];
      }
    }
    return total;
  }

  PACELINE_ELEMENTWISE void finish(int output, const Total& total) const {
    const Cell group = epilogue.grid.cell(output);
    const int first = pools() ? group.pixel : group.pixel * kPlaces;
    const int end = std::min(first + (pools() ? 1 : kPlaces), epilogue.grid.pixels());
    for (int pixel = first; pixel < end; ++pixel) {
      epilogue.finish({pixel, group.channel},
                      [&](int index) { return total[pixel - first + index]; });
    }
  }
};

/// A thread takes a run of one filter's weights. Under a pool it visits only the winners.
struct DirectWeightGradient {
  static constexpr int kRun = 7;
  /// The last is the bias's.
  using Total = Pack<float, kRun + 1>;
  static constexpr bool kTermsAdjacent = false;

  Patches patches;
  Epilogue epilogue;
  Divisor filters;
  float* weight_gradient;
  /// May be absent.
  Values bias_gradient;

  PACELINE_ELEMENTWISE int terms() const { return epilogue.grid.pixels(); }
  PACELINE_ELEMENTWISE int outputs() const {
    return (patches.size() + kRun - 1) / kRun * filters.value();
  }

  PACELINE_ELEMENTWISE Total sum(int output, Terms pixels) const {
    const Divisor::Parts run = filters.divide(output);
    const int filter = run.remainder;
    Patches::Offset taps[kRun];
    for (int i = 0; i < kRun; ++i)
      taps[i] = patches.tap(std::min(run.quotient * kRun + i, patches.size() - 1));
    Total total{};
    for (int pixel = pixels.first; pixel < pixels.end; pixel += pixels.step) {
      const int index = pixel * filters.value() + filter;
      const float gradient =
          passed_back(epilogue.activation, epilogue.value.at(index), epilogue.gradient.at(index));
      const int winner =
          epilogue.winners != nullptr
              ? epilogue.winners[epilogue.grid.index_of({pixel, filter})][filter % kQuad]
              : 0;
      const Patches::Offset corner = patches.corner(epilogue.product_place(pixel, winner));
      for (int i = 0; i < kRun; ++i) total[i] += gradient * patches.at(corner, taps[i]);
      total[kRun] += gradient;
    }
    return total;
  }

  PACELINE_ELEMENTWISE void finish(int output, const Total& total) const {
    const Divisor::Parts run = filters.divide(output);
    const int first = run.quotient * kRun;
    for (int i = 0; i < kRun && first + i < patches.size(); ++i)
      weight_gradient[run.remainder * patches.size() + first + i] = total[i];
    if (bias_gradient && first == 0) bias_gradient.set(run.remainder, total[kRun]);
  }
};

/// A thread takes a cell of the input. A term is a quad of filters at one place of the kernel.
struct DirectInputGradient {
  using Total = Quad;
  static constexpr bool kTermsAdjacent = false;

  Patches patches;
  Divisor row_stride;
  Divisor column_stride;
  /// With the input's channels.
  Values weights;
  Epilogue epilogue;
  Sink input_gradient;

  PACELINE_ELEMENTWISE int kernel_area() const {
    return patches.window.size.height * patches.window.size.width;
  }
  PACELINE_ELEMENTWISE int outputs() const { return patches.grid.cells(); }
  PACELINE_ELEMENTWISE int terms() const { return kernel_area() * epilogue.grid.quads.value(); }

  PACELINE_ELEMENTWISE Total sum(int output, Terms terms) const {
    const Cell cell = patches.grid.cell(output);
    const Place place = patches.grid.place(cell.pixel);
    Total total{};
    for (int term = terms.first; term < terms.end; term += terms.step) {
      const Cell tap = epilogue.grid.cell(term);
      const Quad gradient = gradient_through(place, tap);
      for (int filter = 0; filter < kQuad; ++filter) {
        const int own = std::min(tap.channel + filter, epilogue.grid.channels - 1);
        const Quad weight = weights.load(own * kernel_area() + tap.pixel, cell.channel);
        for (int i = 0; i < kQuad; ++i) total[i] += gradient[filter] * weight[i];
      }
    }
    return total;
  }

  /// Of the product that sees `place` through that place of the kernel, if one does.
  PACELINE_ELEMENTWISE Quad gradient_through(Place place, Cell tap) const {
    const Divisor::Parts within = patches.kernel_width.divide(tap.pixel);
    const int row = place.row + patches.window.before.height - within.quotient;
    const int column = place.column + patches.window.before.width - within.remainder;
    if (row < 0 || column < 0) return {};
    const Divisor::Parts down = row_stride.divide(row);
    const Divisor::Parts across = column_stride.divide(column);
    if (down.remainder != 0 || across.remainder != 0) return {};
    return epilogue.product_gradient({place.sample, down.quotient, across.quotient}, tap.channel);
  }

  PACELINE_ELEMENTWISE void finish(int output, const Total& total) const {
    const Cell cell = patches.grid.cell(output);
    input_gradient.put(cell.pixel, cell.channel, total);
  }
};

}  // namespace paceline::cuda
