// Winograd's transforms. The backward pass of each is the same with its matrix transposed.

namespace paceline::cpu::HWY_NAMESPACE {

/// One row of a constant matrix times `x`. Zeros and ones cost nothing once this is unrolled.
template <auto kMatrix, int kCount>
HWY_INLINE Vector combine(int row, const Vector (&x)[kCount]) {
  int first = -1;
  PACELINE_UNROLL for (int i = 0; i < kCount; ++i) {
    if (kMatrix.at[row][i] == 1 || (first < 0 && kMatrix.at[row][i] != 0)) first = i;
  }
  const auto factor = [&](int i) HWY_ATTR { return splat(static_cast<float>(kMatrix.at[row][i])); };
  Vector sum = kMatrix.at[row][first] == 1 ? x[first] : factor(first) * x[first];
  PACELINE_UNROLL for (int i = 0; i < kCount; ++i) {
    if (i == first || kMatrix.at[row][i] == 0) continue;
    if (kMatrix.at[row][i] == 1 || kMatrix.at[row][i] == -1) {
      sum = kMatrix.at[row][i] == 1 ? sum + x[i] : sum - x[i];
    } else {
      sum = hn::MulAdd(factor(i), x[i], sum);
    }
  }
  return sum;
}

/// Turns the values at each point and its negative into their sum and difference.
template <int kCount>
HWY_INLINE void butterflies(Vector (&x)[kCount]) {
  PACELINE_UNROLL for (int i = 1; i < kCount - 1; i += 2) {
    const Vector difference = x[i] - x[i + 1];
    x[i] += x[i + 1];
    x[i + 1] = difference;
  }
}

/// A transform along one axis to the points. `kMatrix` has a row for each.
template <auto kMatrix>
struct ToPoints {
  static constexpr int kFrom = kMatrix.kColumnCount;
  static constexpr int kTo = kMatrix.kRowCount;

  static HWY_INLINE void apply(Vector (&x)[kFrom], Vector (&y)[kTo]) {
    PACELINE_UNROLL for (int row = 0; row < kTo; ++row) y[row] = combine<kMatrix.folded()>(row, x);
    butterflies(y);
  }
};

/// Its transpose. It overwrites `x`.
template <auto kMatrix>
struct FromPoints {
  static constexpr int kFrom = kMatrix.kRowCount;
  static constexpr int kTo = kMatrix.kColumnCount;

  static HWY_INLINE void apply(Vector (&x)[kFrom], Vector (&y)[kTo]) {
    butterflies(x);
    PACELINE_UNROLL for (int row = 0; row < kTo; ++row) {
      y[row] = combine<kMatrix.folded().transposed()>(row, x);
    }
  }
};

/// Applies a transform along both axes of the square that `read(row, column)` gives.
template <class Axis, class Read, class Write>
HWY_INLINE void transform(const Read& read, const Write& write) {
  Vector half[Axis::kTo][Axis::kFrom];
  Vector y[Axis::kTo];
  PACELINE_UNROLL for (int column = 0; column < Axis::kFrom; ++column) {
    Vector x[Axis::kFrom];
    PACELINE_UNROLL for (int row = 0; row < Axis::kFrom; ++row) x[row] = read(row, column);
    Axis::apply(x, y);
    PACELINE_UNROLL for (int row = 0; row < Axis::kTo; ++row) half[row][column] = y[row];
  }
  PACELINE_UNROLL for (int row = 0; row < Axis::kTo; ++row) {
    Axis::apply(half[row], y);
    PACELINE_UNROLL for (int column = 0; column < Axis::kTo; ++column)
        write(row, column, y[column]);
  }
}

template <int kTile, int kKernel>
class WinogradTransforms {
 public:
  static constexpr WinogradKernels table() {
    WinogradKernels kernels{kTile,   kKernel,         input,   input_backward,  output,
                            nullptr, output_backward, filters, filters_backward};
    if constexpr (kTile % 2 == 0) kernels.pooled_output = pooled_output;
    return kernels;
  }

 private:
  using Matrices = WinogradMatrices<kTile, kKernel>;
  static constexpr int kSpan = Matrices::kSpan;

  /// A square whose places lie `stride` apart.
  template <int kSize, class Float>
  struct Square {
    Float* start;
    int64_t stride;

    HWY_INLINE Float* at(int row, int column) const {
      return start + (row * kSize + column) * stride;
    }
    HWY_INLINE Vector operator()(int row, int column) const { return load(at(row, column)); }
    HWY_INLINE void operator()(int row, int column, Vector value) const {
      store(value, at(row, column));
    }
  };

  /// Calls `action(tile, channel, its square of points)`.
  template <class Action>
  static HWY_INLINE void for_tiles(int tiles, Points points, const Action& action) {
    for (int tile = 0; tile < tiles; ++tile) {
      for (int channel = 0; channel < points.pitch; channel += kLanes) {
        action(tile, channel,
               Square<kSpan, float>{points.base + tile * points.pitch + channel, points.stride});
      }
    }
  }

  static HWY_FLATTEN void input(WinogradTiles tiles, const float* x, Points points) {
    for_tiles(tiles.count, points, [=](int tile, int channel, auto square) HWY_ATTR {
      const int32_t* edges = tiles.edges + tile * 2 * kSpan;
      transform<ToPoints<Matrices::input()>>(
          [&](int row, int column)
              HWY_ATTR { return load(x + channel + edges[row] + edges[kSpan + column]); },
          square);
    });
  }

  static HWY_FLATTEN void input_backward(WinogradTiles tiles, Points points, float* gradient) {
    for_tiles(tiles.count, points, [=](int tile, int channel, auto square) HWY_ATTR {
      const int32_t* edges = tiles.edges + tile * 2 * kSpan;
      transform<FromPoints<Matrices::input()>>(
          square, [&](int row, int column, Vector value) HWY_ATTR {
            add_to(value, gradient + channel + edges[row] + edges[kSpan + column]);
          });
    });
  }

  static HWY_FLATTEN void output(WinogradTiles tiles, Points points, const float* bias, bool relu,
                                 Pixels y) {
    const Vector floor = floor_of(relu);
    for_tiles(tiles.count, points, [&](int tile, int channel, auto square) HWY_ATTR {
      const int32_t* places = tiles.places + tile * kTile * kTile;
      const Vector start = bias != nullptr ? load(bias + channel) : zero();
      transform<FromPoints<Matrices::output()>>(
          square, [&](int row, int column, Vector value) HWY_ATTR {
            const int32_t place = places[row * kTile + column];
            if (place < 0) return;
            store(hn::Max(floor, value + start), y[place - tiles.first_place] + channel);
          });
    });
  }

  static HWY_FLATTEN void pooled_output(WinogradTiles tiles, Points points, const float* bias,
                                        bool relu, Pixels y, uint8_t* winners) {
    for_tiles(tiles.count, points, [=](int tile, int channel, auto square) HWY_ATTR {
      const int32_t* places = tiles.places + tile * kTile * kTile;
      const Vector start = bias != nullptr ? load(bias + channel) : zero();
      Vector values[kTile][kTile];
      transform<FromPoints<Matrices::output()>>(square, [&](int row, int column,
                                                            Vector value) HWY_ATTR {
        values[row][column] = value + start;
        const bool ends_cell = row % 2 == 1 && column % 2 == 1;
        if (!ends_cell || places[row * kTile + column] < 0) return;
        const int64_t cell = (places[row * kTile + column] - tiles.first_place) / kFusedPool;
        store_maximum(
            kFusedPool,
            [&](int place) HWY_ATTR { return values[row - 1 + place / 2][column - 1 + place % 2]; },
            floor_of(relu), y[cell] + channel, winners + cell * points.pitch + channel);
      });
    });
  }

  static HWY_FLATTEN void output_backward(WinogradTiles tiles, Pixels gradient, Points points) {
    for_tiles(tiles.count, points, [=](int tile, int channel, auto square) HWY_ATTR {
      const int32_t* places = tiles.places + tile * kTile * kTile;
      transform<ToPoints<Matrices::output()>>(
          [&](int row, int column) HWY_ATTR {
            const int32_t place = places[row * kTile + column];
            return place >= 0 ? load(gradient[place - tiles.first_place] + channel) : zero();
          },
          square);
    });
  }

  static HWY_FLATTEN void filters(const float* taps, int64_t tap_stride, Points points) {
    for_tiles(1, points, [=](int /*tile*/, int index, auto square) HWY_ATTR {
      transform<ToPoints<Matrices::filter()>>(
          Square<kKernel, const float>{taps + index, tap_stride}, square);
    });
  }

  static HWY_FLATTEN void filters_backward(Points points, float* taps, int64_t tap_stride) {
    for_tiles(1, points, [=](int /*tile*/, int index, auto square) HWY_ATTR {
      const Square<kKernel, float> sums{taps + index, tap_stride};
      transform<FromPoints<Matrices::filter()>>(
          [&](int row, int column) HWY_ATTR {
            const Vector value = square(row, column);
            square(row, column, zero());
            return value;
          },
          [&](int row, int column, Vector value) HWY_ATTR { add_to(value, sums.at(row, column)); });
    });
  }
};

}  // namespace paceline::cpu::HWY_NAMESPACE
