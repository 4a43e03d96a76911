#pragma once

#include <array>

namespace paceline::cpu {

template <int kRows, int kColumns>
struct SmallMatrix {
  static constexpr int kRowCount = kRows;
  static constexpr int kColumnCount = kColumns;

  std::array<std::array<double, kColumns>, kRows> at{};

  constexpr SmallMatrix<kColumns, kRows> transposed() const {
    SmallMatrix<kColumns, kRows> result;
    for (int row = 0; row < kRows; ++row) {
      for (int column = 0; column < kColumns; ++column) result.at[column][row] = at[row][column];
    }
    return result;
  }

  /// The rows of a point and of its negative differ only in the sign of their odd columns. This
  /// keeps the even columns in the first and the odd ones in the second, which halves the
  /// multiplies: the sum and the difference of the two give the rows back.
  constexpr SmallMatrix folded() const {
    SmallMatrix result = *this;
    for (int row = 1; row < kRows - 1; row += 2) {
      for (int column = 0; column < kColumns; ++column) {
        result.at[row + column % 2][column] = at[row][column];
        result.at[row + 1 - column % 2][column] = 0;
      }
    }
    return result;
  }
};

/// Winograd's F(kTile, kKernel), built as Toom and Cook do by evaluating polynomials at a few
/// points and at infinity: outputs = output^T * ((filter * weights) x (input * inputs)).
template <int kTile, int kKernel>
class WinogradMatrices {
 public:
  static constexpr int kSpan = kTile + kKernel - 1;

  static constexpr SmallMatrix<kSpan, kSpan> input() {
    SmallMatrix<kSpan, kSpan> matrix;
    for (int row = 0; row < kSpan; ++row) matrix.at[row] = roots_polynomial(row);
    return matrix;
  }

  static constexpr SmallMatrix<kSpan, kKernel> filter() {
    SmallMatrix<kSpan, kKernel> matrix = powers<kKernel>();
    for (int row = 0; row < kSpan - 1; ++row) {
      for (int other = 0; other < kSpan - 1; ++other) {
        for (double& value : matrix.at[row]) value /= other == row ? 1 : point(row) - point(other);
      }
    }
    return matrix;
  }

  static constexpr SmallMatrix<kSpan, kTile> output() { return powers<kTile>(); }

 private:
  /// Pairs on both sides of 1 lose fewer digits than the usual 1 and 2, and these keep the input
  /// and output matrices exact in fp32.
  static constexpr double point(int index) {
    if (kSpan == 6) return std::array{0.0, 0.625, -0.625, 1.5, -1.5}[index];
    return std::array{0.0, 1.0, -1.0, 0.5, -0.5, 2.0, -2.0}[index];
  }

  template <int kCount>
  static constexpr SmallMatrix<kSpan, kCount> powers() {
    SmallMatrix<kSpan, kCount> matrix;
    for (int row = 0; row < kSpan - 1; ++row) {
      matrix.at[row][0] = 1;
      for (int i = 1; i < kCount; ++i) matrix.at[row][i] = matrix.at[row][i - 1] * point(row);
    }
    matrix.at[kSpan - 1][kCount - 1] = 1;
    return matrix;
  }

  /// The coefficients of the polynomial that is zero at every point but number `skipped`.
  static constexpr std::array<double, kSpan> roots_polynomial(int skipped) {
    std::array<double, kSpan> coefficients{1};
    for (int root = 0; root < kSpan - 1; ++root) {
      if (root == skipped) continue;
      for (int i = kSpan - 1; i >= 0; --i) {
        coefficients[i] = (i > 0 ? coefficients[i - 1] : 0) - point(root) * coefficients[i];
      }
    }
    return coefficients;
  }
};

}  // namespace paceline::cpu
