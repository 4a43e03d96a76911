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

  /// The part of the input that these cells read.
  Range input_of(Range cells) const {
    return {patches[cells.begin * pool_size],
            patches[cells.end * pool_size - 1] + steps.back() + 1};
  }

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
