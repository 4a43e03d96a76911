#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "base/team.h"
#include "cpu/kernels/kernels.h"
#include "cpu/layout.h"

namespace paceline::cpu {

/// A matrix cut into panels of columns, each stored row by row, so that a product reads a panel in
/// order. The last may be narrower.
struct Panels {
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t width = 0;

  /// With the columns in whole vectors, and panels that suit Kernels::product.
  static Panels for_products(int64_t rows, int64_t columns, const Kernels& kernels);

  int64_t size() const { return rows * columns; }
  int64_t count() const { return divide_up(columns, width); }
  Range columns_of(int64_t panel) const {
    return {panel * width, std::min(columns, (panel + 1) * width)};
  }
  int64_t start_of(int64_t panel) const { return panel * width * rows; }
  int64_t index(int64_t row, int64_t column) const {
    const int64_t panel = column / width;
    return start_of(panel) + row * columns_of(panel).size() + column % width;
  }
};

/// The two orders of a conv's or dense layer's weights. One is stored and trained; where the other
/// is needed too, it is derived before each step. Padding is zero in both, and stays so.
class Filters {
 public:
  /// `input` is the layout that the node reads in training.
  Filters(const Node& node, const Layout& input, bool stored_by_output, const Kernels& kernels);

  /// A row for each tap and input channel, a column for each output: for the forward pass.
  const Panels& by_input() const { return by_input_; }
  /// A row for each output, a column for each tap and lane of a pixel: for the input's gradient.
  const Panels& by_output() const { return by_output_; }

  /// From one tap to the next in a row of by_output().
  int64_t pitch() const { return pitch_; }

  bool stored_by_output() const { return stored_by_output_; }
  const Panels& stored() const { return stored_by_output_ ? by_output_ : by_input_; }

  /// Where the stored weights from one channel and output on lie, as far as their panel goes.
  struct Corner {
    /// Of the first tap.
    int64_t offset;
    int64_t tap_stride;
    int64_t row_stride;
  };
  Corner corner(int64_t channel, int64_t output) const;

  /// The rows of by_input() that match these columns of by_output().
  Range rows_of(Range columns) const {
    return {row_of(columns.begin), std::min(row_of(columns.end), by_input_.rows)};
  }

  /// The columns of a panel of by_input(), without their padding.
  Range outputs_of(int64_t panel) const {
    const Range columns = by_input_.columns_of(panel);
    return {columns.begin, std::min(columns.end, outputs_)};
  }

  /// Writes the rows of one panel of by_output() that match these panels of by_input().
  void derive_output_panel(const float* by_input, int64_t panel, Range input_panels,
                           float* to) const;
  /// Fills the rows of by_input() that match `columns`, from weights stored by output.
  void derive_by_input(const float* by_output, Range columns, float* by_input) const;

  /// From and to output, channel, row, column order.
  void pack(std::span<const float> canonical, std::span<float> stored) const;
  void unpack(std::span<const float> stored, std::span<float> canonical) const;

 private:
  /// Weights that are one rectangle in both orders.
  struct Block {
    int64_t by_input_start;
    int64_t by_input_stride;
    int64_t output;
    int64_t column;
    int inputs;
    int outputs;
  };

  int64_t row_of(int64_t column) const {
    return column / pitch_ * channels_ + std::min(column % pitch_, channels_);
  }
  template <class Action>
  void for_blocks(Range columns, Range panels, const Action& action) const;
  template <class Action>
  void for_weights(const Action& action) const;

  const Kernels* kernels_;
  int64_t outputs_;
  int64_t channels_;
  int64_t pitch_;
  int64_t taps_;
  bool stored_by_output_;
  Panels by_input_;
  Panels by_output_;
};

}  // namespace paceline::cpu
