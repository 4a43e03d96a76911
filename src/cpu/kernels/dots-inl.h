// The forward pass of a dense layer whose outputs would not fill a vector. Lanes are inputs
// instead.

namespace paceline::cpu::HWY_NAMESPACE {

constexpr int kDotColumns = 5;
constexpr int kDotRows = kRegisters / 8;

template <int kRows, int kColumns>
HWY_NOINLINE void dot_tile(const Dots& p, int row, int column, Pixels c) {
  Vector sums[kRows][kColumns];
  const float* a[kRows];
  PACELINE_UNROLL for (int r = 0; r < kRows; ++r) {
    a[r] = p.a + p.a_rows[row + r];
    PACELINE_UNROLL for (int o = 0; o < kColumns; ++o) sums[r][o] = zero();
  }
  const int64_t length = p.length;
  const float* b = p.b + column * length;
  for (int64_t k = 0; k < length; k += kLanes) {
    Vector values[kRows];
    PACELINE_UNROLL for (int r = 0; r < kRows; ++r) values[r] = load(a[r] + k);
    PACELINE_UNROLL for (int o = 0; o < kColumns; ++o) {
      const Vector weights = load(b + o * length + k);
      PACELINE_UNROLL for (int r = 0; r < kRows; ++r) sums[r][o] =
          hn::MulAdd(values[r], weights, sums[r][o]);
    }
  }
  PACELINE_UNROLL for (int r = 0; r < kRows; ++r) {
    PACELINE_UNROLL for (int o = 0; o < kColumns; ++o) {
      c[row + r][column + o] = hn::GetLane(hn::SumOfLanes(Floats(), sums[r][o]));
    }
  }
}

inline void dots(Area area, const Dots& p, Pixels c) {
  for_even_pieces(area.pixels, kDotRows, [&](int row, int rows) HWY_ATTR {
    for_even_pieces(area.channels, kDotColumns, [&](int column, int columns) HWY_ATTR {
      with_constant<kDotRows>(rows, [&](auto height) HWY_ATTR {
        with_constant<kDotColumns>(columns, [&](auto width) HWY_ATTR {
          dot_tile<decltype(height)::value, decltype(width)::value>(p, row, column, c);
        });
      });
    });
  });
  for (int column = 0; column < area.channels; column += kLanes) {
    const Vector bias = p.bias != nullptr ? load(p.bias + column) : zero();
    for (int row = 0; row < area.pixels; ++row) {
      const Vector sum = hn::Max(floor_of(p.relu), load(c[row] + column) + bias);
      store(hn::IfThenElseZero(real_lanes(column, area.channels), sum), c[row] + column);
    }
  }
}

}  // namespace paceline::cpu::HWY_NAMESPACE
