#pragma once

#include <algorithm>

#include "cuda/kernels/epilogue.h"
#include "graph/window.h"

// Convs and dense layers that are too small or too thin for the libraries. Each pass is one launch,
// epilogue included. Weights lie in filter, row, column, channel order.

namespace paceline::cuda {

/// A conv's input, as the patches that its filters see. With channels last, each row of a patch is
/// one run of values.
struct Patches {
  /// A value's row, and its place in the run of that row.
  struct Offset {
    int row;
    int across;
  };

  /// Where a patch starts, which may be in the padding.
  struct Corner {
    Offset offset;
    int index;
  };

  Grid grid;
  Values input;
  Window window;
  /// The values in a row of the input, and in one of a patch.
  int row_size;
  Divisor run;

  Patches(const Grid& input_grid, const Values& values, const Window& moves)
      : grid(input_grid),
        input(values),
        window(moves),
        row_size(grid.width.value() * grid.channels),
        run(moves.size.width * grid.channels) {}

  /// The values in a patch, and so in a filter.
  PACELINE_ELEMENTWISE int size() const { return window.size.height * run.value(); }

  /// Of the patch for that product.
  PACELINE_ELEMENTWISE Corner corner(Place product) const {
    const int row = product.row * window.stride.height - window.before.height;
    const int column = product.column * window.stride.width - window.before.width;
    return {{row, column * grid.channels},
            grid.pixel({product.sample, row, column}) * grid.channels};
  }

  /// `numbers` are the input's. The padding is zero.
  template <class Number>
  PACELINE_ELEMENTWISE float at(const Number* numbers, Corner corner, Offset tap) const {
    const bool inside = is_index(corner.offset.row + tap.row, grid.height.value()) &&
                        is_index(corner.offset.across + tap.across, row_size);
    // In this form it compiles to a predicated load, so that a thread's loads overlap.
    const int64_t row = int64_t{corner.index} + tap.row * row_size;
    return as_float(inside ? numbers[row + tap.across] : Number{});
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
    Patches::Corner corners[kPlaces];
    for (int i = 0; i < kPlaces; ++i) {
      corners[i] = patches.corner(
          pools() ? epilogue.product_place(group.pixel, std::min(i, epilogue.pool_size() - 1))
                  : grid.place(std::min(group.pixel * kPlaces + i, grid.pixels() - 1)));
    }
    const auto filters =
        quad_of([&](int i) { return std::min(group.channel + i, grid.channels - 1) * taps.end; });
    return patches.input.with_numbers([&](const auto* numbers) {
      Total total{};
      for (int term = taps.first; term < taps.end; term += taps.step) {
        const Divisor::Parts tap = patches.run.divide(term);
        const Quad weight = quad_of([&](int i) { return weights[filters[i] + term]; });
        for (int place = 0; place < kPlaces; ++place) {
          const float value = patches.at(numbers, corners[place], {tap.quotient, tap.remainder});
          for (int i = 0; i < kQuad; ++i) total[place][i] += value * weight[i];
        }
      }
      return total;
    });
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

/// A thread takes a tile of one filter's weights. Under a pool it visits only the winners.
struct DirectWeightGradient {
  static constexpr int kRows = 3;
  static constexpr int kRun = 5;
  /// The last is the bias's.
  using Total = Pack<float, kRows * kRun + 1>;
  static constexpr bool kTermsAdjacent = false;

  Patches patches;
  Epilogue epilogue;
  Divisor filters;
  float* weight_gradient;
  /// May be absent.
  Values bias_gradient;

  PACELINE_ELEMENTWISE int tiles_across() const { return (patches.run.value() + kRun - 1) / kRun; }
  PACELINE_ELEMENTWISE int terms() const { return epilogue.grid.pixels(); }
  PACELINE_ELEMENTWISE int outputs() const {
    return (patches.window.size.height + kRows - 1) / kRows * tiles_across() * filters.value();
  }
  PACELINE_ELEMENTWISE Patches::Offset start_of(int tile) const {
    return {tile / tiles_across() * kRows, tile % tiles_across() * kRun};
  }

  /// A tile may reach past the filter. Those sums are dropped.
  PACELINE_ELEMENTWISE Total sum(int output, Terms pixels) const {
    const Divisor::Parts tile = filters.divide(output);
    const Patches::Offset start = start_of(tile.quotient);
    return patches.input.with_numbers([&](const auto* numbers) {
      Total total{};
      for (int pixel = pixels.first; pixel < pixels.end; pixel += pixels.step) {
        const float gradient = gradient_at(pixel, tile.remainder);
        const Patches::Corner corner = patches.corner(winner_at(pixel, tile.remainder));
        for (int i = 0; i < kRows * kRun; ++i) {
          total[i] += gradient *
                      patches.at(numbers, corner, {start.row + i / kRun, start.across + i % kRun});
        }
        total[kRows * kRun] += gradient;
      }
      return total;
    });
  }

  PACELINE_ELEMENTWISE float gradient_at(int pixel, int filter) const {
    const int index = pixel * filters.value() + filter;
    return monotonic_back(epilogue.activation, epilogue.value.at(index),
                          epilogue.gradient.at(index));
  }

  PACELINE_ELEMENTWISE Place winner_at(int pixel, int filter) const {
    const Winners* winners = epilogue.winners;
    return epilogue.product_place(
        pixel, winners != nullptr
                   ? winners[epilogue.grid.index_of({pixel, filter})][filter & (kQuad - 1)]
                   : 0);
  }

  PACELINE_ELEMENTWISE void finish(int output, const Total& total) const {
    const Divisor::Parts tile = filters.divide(output);
    const Patches::Offset start = start_of(tile.quotient);
    float* filter = weight_gradient + tile.remainder * patches.size();
    for (int i = 0; i < kRows * kRun; ++i) {
      const int row = start.row + i / kRun;
      const int across = start.across + i % kRun;
      if (row < patches.window.size.height && across < patches.run.value())
        filter[row * patches.run.value() + across] = total[i];
    }
    if (bias_gradient && tile.quotient == 0) bias_gradient.set(tile.remainder, total[kRows * kRun]);
  }
};

/// A thread takes a cell of the input. A term is a quad of filters at one place of the kernel.
struct DirectInputGradient {
  using Total = Quad;
  static constexpr bool kTermsAdjacent = false;

  Patches patches;
  Divisor kernel_width;
  Divisor row_stride;
  Divisor column_stride;
  float* weights;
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
      const auto filters = quad_of([&](int filter) {
        const int own = std::min(tap.channel + filter, epilogue.grid.channels - 1);
        return Values{weights, patches.grid.channels}.load(own * kernel_area() + tap.pixel,
                                                           cell.channel);
      });
      const Quad gradient = gradient_through(place, tap);
      for (int filter = 0; filter < kQuad; ++filter) {
        for (int i = 0; i < kQuad; ++i) total[i] += gradient[filter] * filters[filter][i];
      }
    }
    return total;
  }

  /// Of the product that sees `place` through that place of the kernel, if one does.
  PACELINE_ELEMENTWISE Quad gradient_through(Place place, Cell tap) const {
    const Divisor::Parts within = kernel_width.divide(tap.pixel);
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
