#pragma once

#include "cuda/kernels/activation.h"
#include "cuda/kernels/block.h"
#include "cuda/kernels/grid.h"

// A conv's bias, max pool and activation, between its products and its output.

namespace paceline::cuda {

/// Of each channel, the place in its window that had the maximum.
using Winners = Pack<uint8_t, kQuad>;

struct Epilogue {
  /// Of the output, after the pool.
  Grid grid;
  Values value;
  Values gradient = {};
  /// These two are absent where the layer has no bias, or no pool.
  Values bias = {};
  Winners* winners = nullptr;
  Divisor pool_height = Divisor();
  Divisor pool_width = Divisor();
  Activation activation = Activation::kNone;

  PACELINE_ELEMENTWISE int pool_size() const { return pool_height.value() * pool_width.value(); }

  /// Among the products, of place number `index` in the window of an output pixel.
  PACELINE_ELEMENTWISE Place product_place(int pixel, int index) const {
    const Place window = grid.place(pixel);
    const Divisor::Parts within = pool_width.divide(index);
    return {window.sample, window.row * pool_height.value() + within.quotient,
            window.column * pool_width.value() + within.remainder};
  }

  /// `product_at(index)` gives the quad at that place of the cell's window.
  template <class ProductAt>
  PACELINE_ELEMENTWISE void finish(Cell cell, const ProductAt& product_at) const {
    Quad best = product_at(0);
    Winners won{};
    for (int index = 1; index < pool_size(); ++index) {
      const Quad next = product_at(index);
      for (int i = 0; i < kQuad; ++i) {
        if (next[i] > best[i] || std::isnan(next[i])) {
          best[i] = next[i];
          won[i] = static_cast<uint8_t>(index);
        }
      }
    }
    if (winners != nullptr) winners[grid.index_of(cell)] = won;
    if (bias) best += bias.load(0, cell.channel);
    value.store(cell.pixel, cell.channel, monotonic(activation, best));
  }

  /// The gradient of the product that won.
  PACELINE_ELEMENTWISE Quad winners_gradient(Cell cell) const {
    const Quad after = gradient.load(cell.pixel, cell.channel);
    if (activation == Activation::kNone) return after;
    return monotonic_back(activation, value.load(cell.pixel, cell.channel), after);
  }

  /// Zero where it lost, and in the rows and columns that the pool leaves out.
  PACELINE_ELEMENTWISE Quad product_gradient(Place place, int channel) const {
    const Divisor::Parts down = pool_height.divide(place.row);
    const Divisor::Parts across = pool_width.divide(place.column);
    if (!grid.holds(down.quotient, across.quotient)) return {};
    const Cell cell{grid.pixel({place.sample, down.quotient, across.quotient}), channel};
    const Quad all = winners_gradient(cell);
    if (winners == nullptr) return all;
    const Winners won = winners[grid.index_of(cell)];
    const int index = down.remainder * pool_width.value() + across.remainder;
    return quad_of([&](int i) { return won[i] == index ? all[i] : 0.0F; });
  }
};

/// Without a pool, the products may lie in the output itself.
struct FinishProducts {
  Epilogue epilogue;
  Grid grid;
  Values products;

  PACELINE_ELEMENTWISE int items() const { return epilogue.grid.cells(); }

  PACELINE_ELEMENTWISE void operator()(int item) const {
    const Cell cell = epilogue.grid.cell(item);
    epilogue.finish(cell, [&](int index) {
      return products.load(grid.pixel(epilogue.product_place(cell.pixel, index)), cell.channel);
    });
  }
};

/// Writes out the gradient of the products, for a library to read.
struct SpreadGradient {
  Epilogue epilogue;
  Grid grid;
  Values products;

  PACELINE_ELEMENTWISE int items() const { return grid.cells(); }

  PACELINE_ELEMENTWISE void operator()(int item) const {
    const Cell cell = grid.cell(item);
    products.store(cell.pixel, cell.channel,
                   epilogue.product_gradient(grid.place(cell.pixel), cell.channel));
  }
};

struct BiasGradient {
  using Total = Quad;
  static constexpr bool kTermsAdjacent = false;

  Epilogue epilogue;
  Values bias_gradient;

  PACELINE_ELEMENTWISE int outputs() const { return epilogue.grid.quads.value(); }
  PACELINE_ELEMENTWISE int terms() const { return epilogue.grid.pixels(); }

  PACELINE_ELEMENTWISE Total sum(int quad, Terms pixels) const {
    Total total{};
    for (int pixel = pixels.first; pixel < pixels.end; pixel += pixels.step)
      total += epilogue.winners_gradient({pixel, quad * kQuad});
    return total;
  }

  PACELINE_ELEMENTWISE void finish(int quad, const Total& total) const {
    bias_gradient.store(0, quad * kQuad, total);
  }
};

}  // namespace paceline::cuda
