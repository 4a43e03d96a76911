#pragma once

#include <cstdint>
#include <vector>

#include "cpu/ops/chunking.h"
#include "cpu/ops/op.h"

namespace paceline::cpu {

/// What the passes of a conv or dense layer have in common.
///
/// A *cell* is a pixel of the output. Under a fused pool it has several *places*, otherwise one.
/// Each place multiplies the filters with a *patch* of the input.
struct ConvGeometry {
  explicit ConvGeometry(const OpSetup& setup);

  const Kernels& kernels;
  Input input;
  const Port& output;
  const Filters& filters;
  Activation activation;
  Extent kernel;
  int outputs;
  int pool_size;
  bool bf16;
  /// In bf16, the input is paired for a *group* of so many samples at a time.
  int64_t group;
  /// Offsets in the flat arrays; -1 for no bias.
  int64_t weights;
  int64_t bias;

  /// Where each patch of a tile starts, cell by cell.
  std::vector<int32_t> patches;
  /// Where in a patch lies each row of Filters::by_input.
  std::vector<int32_t> steps;
  /// Likewise for each vector of columns of Filters::by_output, if the input needs a gradient.
  std::vector<int32_t> column_steps;
  /// 0, 1, 2 and so on, for as many as there are steps, outputs or columns of places, or kMaxRows.
  std::vector<int32_t> counting;

  /// The most rows that one product may have.
  static constexpr int kMaxRows = 256;

  int depth() const { return static_cast<int>(steps.size()); }
  int64_t cells_per_sample() const { return output.layout.shape.pixels(); }

  /// The winners of the cells in hand, from number `cell` on.
  uint8_t* winners(const Context& context, int64_t cell) const;
  const float* biases(const Context& context) const {
    return bias < 0 ? nullptr : context.weights + bias;
  }
  float* bias_gradient(const Context& context) const {
    return bias < 0 ? nullptr : context.own_gradients + bias;
  }

  /// Cuts the cells in hand where groups meet.
  template <class Action>
  void for_groups(Range cells, const Action& action) const {
    const int64_t size = group * cells_per_sample();
    for (int64_t begin = cells.begin; begin < cells.end;) {
      const int64_t end = bf16 ? std::min(cells.end, (begin / size + 1) * size) : cells.end;
      action(Range{std::exchange(begin, end), end});
    }
  }

  /// The floats that a group's paired input takes.
  int64_t paired_size() const { return group * input->layout.sample_pitch() + kLine; }
  /// Where the offsets of `patches` count from, when the cell's group is paired in `room`.
  float* paired_input(float* room, int64_t cell) const {
    return room - cell / cells_per_sample() / group * group * input->layout.sample_pitch();
  }
  /// Pairs what these cells of one group read; see pair_values.
  void pair_input(const Context& context, Range cells, int64_t distance, float* room) const;

  void multiply(Context& context, Product& product) const {
    product.lookahead = context.lookahead.pending() ? &context.lookahead : nullptr;
    kernels.product(product);
  }

  /// Aims `product` at these columns of c, which are whole vectors.
  void set_columns(Product& product, Range columns) const;
  /// Aims `product` at one panel of the forward pass, with its bias, whose weights are at `b`.
  void set_forward_panel(Product& product, const Context& context, const float* b,
                         int64_t panel) const;
  /// Likewise for the input's gradient.
  void set_backward_panel(Product& product, const float* b, int64_t panel) const;
};

/// Rows of one value per output, in a thread's scratch.
class ScratchRows {
 public:
  ScratchRows(const ConvGeometry& geometry, int64_t rows);

  int64_t pitch() const { return pitch_; }
  int64_t size() const { return round_up(pitch_ * static_cast<int64_t>(offsets_.size()), kLine); }
  Pixels at(float* start) const { return {start, offsets_.data()}; }

 private:
  int64_t pitch_;
  std::vector<int32_t> offsets_;
};

}  // namespace paceline::cpu
