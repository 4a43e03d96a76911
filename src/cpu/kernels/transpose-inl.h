// Transposition, in squares of one vector by as many rows.

namespace paceline::cpu::HWY_NAMESPACE {

/// Each round moves one bit of a value's column number into its row number.
HWY_INLINE void transpose_square(Vector (&rows)[kLanes]) {
  PACELINE_UNROLL for (int round = 1; round < kLanes; round *= 2) {
    Vector next[kLanes];
    PACELINE_UNROLL for (int r = 0; r < kLanes / 2; ++r) {
      next[r] = hn::ConcatEven(Floats(), rows[2 * r + 1], rows[2 * r]);
      next[kLanes / 2 + r] = hn::ConcatOdd(Floats(), rows[2 * r + 1], rows[2 * r]);
    }
    PACELINE_UNROLL for (int r = 0; r < kLanes; ++r) rows[r] = next[r];
  }
}

HWY_FLATTEN inline void transpose(const float* from, int64_t from_stride, float* to,
                                  int64_t to_stride, int rows, int columns) {
  for (int row = 0; row < rows; row += kLanes) {
    for (int column = 0; column < columns; column += kLanes) {
      Vector square[kLanes];
      PACELINE_UNROLL for (int r = 0; r < kLanes; ++r) {
        square[r] = row + r < rows ? load(from + (row + r) * from_stride + column) : zero();
      }
      transpose_square(square);
      PACELINE_UNROLL for (int c = 0; c < kLanes; ++c) {
        if (column + c < columns) store(square[c], to + (column + c) * to_stride + row);
      }
    }
  }
}

}  // namespace paceline::cpu::HWY_NAMESPACE
