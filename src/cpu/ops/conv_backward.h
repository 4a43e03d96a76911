#pragma once

#include <memory>

#include "cpu/ops/conv_method.h"

namespace paceline::cpu {

/// The backward pass of a conv or small dense layer, with its activation, pool and bias.
class ConvBackward {
 public:
  ConvBackward(const OpSetup& setup, const ConvGeometry& geometry);

  const ConvGradient& method() const { return *method_; }

  void run(Context& context) const;
  /// Of a wide conv: finds the gradient of this thread's slices over the whole batch.
  void run_slices(Context& context) const;

 private:
  std::unique_ptr<ConvGradient> make_method(const OpSetup& setup);
  template <class Action>
  void for_chunks(Context& context, Range cells, const Action& action) const;
  void run_cells(Context& context, Range cells) const;
  void run_slice(Context& context, const Slice& slice) const;
  /// Takes these columns of the cells' gradients back through the activation and any pool that the
  /// method does not look through.
  Chunk chunk_of(const Context& context, Range cells, Range columns, float* bias_gradient) const;
  float* method_scratch(const Context& context) const {
    return context.scratch + cells_.size() + places_.size();
  }

  const ConvGeometry& geometry_;
  /// The method, if it is one of those.
  const SlicedGradient* sliced_ = nullptr;
  std::unique_ptr<ConvGradient> method_;
  Chunking chunking_;
  /// What threads share, and how many further ones add to the same input as one of them.
  Chunking stripes_;
  int64_t overlap_;
  int64_t tile_;
  ScratchRows cells_;
  ScratchRows places_;
};

}  // namespace paceline::cpu
