// Transposition, in blocks of four by four: wider shuffles cross the halves of a register, which
// costs what the width gains.

namespace paceline::cpu::HWY_NAMESPACE {

HWY_INLINE void transpose_block(const float* from, int64_t from_stride, float* to,
                                int64_t to_stride) {
  const hn::FixedTag<float, 4> quad{};
  const auto row0 = hn::LoadU(quad, from);
  const auto row1 = hn::LoadU(quad, from + from_stride);
  const auto row2 = hn::LoadU(quad, from + 2 * from_stride);
  const auto row3 = hn::LoadU(quad, from + 3 * from_stride);
  const auto even_left = hn::InterleaveLower(quad, row0, row2);
  const auto even_right = hn::InterleaveUpper(quad, row0, row2);
  const auto odd_left = hn::InterleaveLower(quad, row1, row3);
  const auto odd_right = hn::InterleaveUpper(quad, row1, row3);
  hn::StoreU(hn::InterleaveLower(quad, even_left, odd_left), quad, to);
  hn::StoreU(hn::InterleaveUpper(quad, even_left, odd_left), quad, to + to_stride);
  hn::StoreU(hn::InterleaveLower(quad, even_right, odd_right), quad, to + 2 * to_stride);
  hn::StoreU(hn::InterleaveUpper(quad, even_right, odd_right), quad, to + 3 * to_stride);
}

inline void transpose(const float* from, int64_t from_stride, float* to, int64_t to_stride,
                      int rows, int columns) {
  const int block_rows = rows / 4 * 4;
  const int block_columns = columns / 4 * 4;
  for (int row = 0; row < block_rows; row += 4) {
    for (int column = 0; column < block_columns; column += 4) {
      transpose_block(from + row * from_stride + column, from_stride, to + column * to_stride + row,
                      to_stride);
    }
  }
  for (int row = block_columns == columns ? block_rows : 0; row < rows; ++row) {
    for (int column = row < block_rows ? block_columns : 0; column < columns; ++column) {
      to[column * to_stride + row] = from[row * from_stride + column];
    }
  }
}

}  // namespace paceline::cpu::HWY_NAMESPACE
