#pragma once

#include <algorithm>

#include "cuda/kernels/grid.h"
#include "graph/window.h"

// Any max or average pool that is not fused into a conv.

namespace paceline::cuda {

/// Of each channel, the input pixel that had the maximum.
using WinningPixels = Pack<int, kQuad>;

struct Pooling {
  Grid input;
  Grid output;
  Window window;
  /// Null for an average.
  WinningPixels* winners;

  PACELINE_ELEMENTWISE Reach down(int row) const {
    return window.reach(&Extent::height, row, input.height.value());
  }
  PACELINE_ELEMENTWISE Reach across(int column) const {
    return window.reach(&Extent::width, column, input.width.value());
  }
  /// Of each value in an average.
  PACELINE_ELEMENTWISE float share(Place place) const {
    return 1 / static_cast<float>(down(place.row).padded_size * across(place.column).padded_size);
  }

  /// Calls `action` with each input pixel of that window, row by row.
  template <class Action>
  PACELINE_ELEMENTWISE void for_window(Place place, const Action& action) const {
    const Reach rows = down(place.row);
    const Reach columns = across(place.column);
    for (int row = rows.begin; row < rows.begin + rows.size; ++row) {
      const int first = input.pixel({place.sample, row, columns.begin});
      for (int pixel = first; pixel < first + columns.size; ++pixel) action(pixel);
    }
  }
};

struct PoolForward {
  Pooling pooling;
  Values input;
  Values output;
  /// See Node::sign_parameter. May be absent.
  Values signs;

  PACELINE_ELEMENTWISE int items() const { return pooling.output.cells(); }

  PACELINE_ELEMENTWISE void operator()(int item) const {
    const Cell cell = pooling.output.cell(item);
    const Place place = pooling.output.place(cell.pixel);
    output.store(cell.pixel, cell.channel,
                 pooling.winners != nullptr ? maximum(place, cell.channel, pooling.winners[item])
                                            : average(place, cell.channel));
  }

  PACELINE_ELEMENTWISE Quad average(Place place, int channel) const {
    Quad sum{};
    pooling.for_window(place, [&](int pixel) { sum += input.load(pixel, channel); });
    const float share = pooling.share(place);
    return quad_of([&](int i) { return sum[i] * share; });
  }

  PACELINE_ELEMENTWISE Quad maximum(Place place, int channel, WinningPixels& noted) const {
    const Quad scale = signs ? signs.load(0, channel) : Quad{{1, 1, 1, 1}};
    Quad best{};
    WinningPixels won{{-1, -1, -1, -1}};
    pooling.for_window(place, [&](int pixel) {
      const Quad next = input.load(pixel, channel);
      for (int i = 0; i < kQuad; ++i) {
        const bool beats = scale[i] < 0 ? next[i] < best[i] : scale[i] > 0 && next[i] > best[i];
        if (beats || won[i] < 0 || std::isnan(next[i])) {
          best[i] = next[i];
          won[i] = pixel;
        }
      }
    });
    noted = won;
    return best;
  }
};

/// Each input cell asks the windows that cover it, so no two threads add to one value.
struct PoolBackward {
  Pooling pooling;
  Values gradient;
  Sink input_gradient;

  PACELINE_ELEMENTWISE int items() const { return pooling.input.cells(); }

  PACELINE_ELEMENTWISE void operator()(int item) const {
    const Cell cell = pooling.input.cell(item);
    const Place place = pooling.input.place(cell.pixel);
    const Covering rows = covering(&Extent::height, place.row, pooling.output.height.value());
    const Covering columns = covering(&Extent::width, place.column, pooling.output.width.value());
    Quad sum{};
    for (int row = rows.first; row <= rows.last; ++row) {
      for (int column = columns.first; column <= columns.last; ++column)
        sum += from_window({place.sample, row, column}, cell);
    }
    input_gradient.put(cell.pixel, cell.channel, sum);
  }

  struct Covering {
    int first;
    int last;
  };

  /// Among so many windows along that axis.
  PACELINE_ELEMENTWISE Covering covering(int Extent::* axis, int index, int windows) const {
    const Window& window = pooling.window;
    const int padded = index + window.before.*axis;
    const int stride = window.stride.*axis;
    return {std::max(padded - window.size.*axis + stride, 0) / stride,
            std::min(padded / stride, windows - 1)};
  }

  PACELINE_ELEMENTWISE Quad from_window(Place window, Cell cell) const {
    const Cell pooled{pooling.output.pixel(window), cell.channel};
    const Quad all = gradient.load(pooled.pixel, pooled.channel);
    if (pooling.winners == nullptr) {
      const float share = pooling.share(window);
      return quad_of([&](int i) { return all[i] * share; });
    }
    const WinningPixels won = pooling.winners[pooling.output.index_of(pooled)];
    return quad_of([&](int i) { return won[i] == cell.pixel ? all[i] : 0.0F; });
  }
};

}  // namespace paceline::cuda
