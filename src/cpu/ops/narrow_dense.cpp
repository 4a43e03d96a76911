// A dense layer of few outputs, as most last layers are. Its weights are stored by output, and in
// all three products the lanes run along a sample's inputs, which are one run of memory.

#include "cpu/ops/conv_method.h"

namespace paceline::cpu {
namespace {

constexpr int64_t kChunkSamples = 64;

class NarrowForward final : public ConvForward {
 public:
  explicit NarrowForward(const ConvGeometry& geometry) : geometry_(geometry) {}

  std::string name() const override { return "narrow"; }
  Chunking chunking() const override { return {1, kChunkSamples}; }
  int64_t scratch_size() const override { return 0; }
  bool pools() const override { return false; }

  void multiply(Context& context, const Chunk& chunk, bool relu) const override {
    const ConvGeometry& g = geometry_;
    g.kernels.dots({static_cast<int>(chunk.cells.size()), g.outputs},
                   {.a = g.input->value.start(context),
                    .a_rows = &g.patches[chunk.cells.begin],
                    .b = context.weights + g.weights,
                    .length = static_cast<int>(g.filters.by_output().columns),
                    .bias = g.biases(context),
                    .relu = relu},
                   chunk.pixels);
    context.multiply_adds += chunk.cells.size() * g.depth() * g.outputs;
  }

 private:
  const ConvGeometry& geometry_;
};

class NarrowGradient final : public ConvGradient {
 public:
  explicit NarrowGradient(const ConvGeometry& geometry)
      : geometry_(geometry),
        length_(geometry.filters.by_output().columns),
        panels_(Panels::for_products(geometry.outputs, length_, geometry.kernels)) {}

  std::string name() const override { return "narrow"; }
  Chunking chunking() const override { return {1, kChunkSamples}; }
  int64_t scratch_size() const override { return 0; }

  void add(Context& context, const Chunk& chunk) const override {
    const ConvGeometry& g = geometry_;
    const auto samples = static_cast<int>(chunk.cells.size());
    const int32_t* inputs = &g.patches[chunk.cells.begin];
    add_over_inputs(context, {.a = chunk.pixels.base,
                              .a_rows = g.counting.data(),
                              .a_steps = chunk.pixels.offsets,
                              .b = g.input->value.start(context) + inputs[0],
                              .b_stride = g.input->layout.sample_pitch(),
                              .c = context.own_gradients + g.weights,
                              .c_rows = g.counting.data(),
                              .c_scale = length_,
                              .rows = g.outputs,
                              .depth = samples});
    if (g.input->needs_gradient) {
      add_over_inputs(context, {.a = chunk.pixels.base,
                                .a_rows = chunk.pixels.offsets,
                                .a_steps = g.counting.data(),
                                .b = context.weights + g.weights,
                                .b_stride = length_,
                                .c = g.input->gradient.start(context),
                                .c_rows = inputs,
                                .rows = samples,
                                .depth = g.outputs});
    }
    context.multiply_adds +=
        int64_t{samples} * g.depth() * g.outputs * (g.input->needs_gradient ? 2 : 1);
  }

 private:
  /// All the whole panels go as one series, and then the narrower last one.
  void add_over_inputs(Context& context, Product product) const {
    const int64_t whole = length_ / panels_.width;
    const int64_t rest = length_ % panels_.width;
    product.accumulate = true;
    product.series = {static_cast<int>(whole), 0, panels_.width, panels_.width};
    geometry_.set_columns(product, {0, panels_.width});
    geometry_.multiply(context, product);
    if (rest == 0) return;
    product.b += length_ - rest;
    product.series = {};
    geometry_.set_columns(product, {length_ - rest, length_});
    geometry_.multiply(context, product);
  }

  const ConvGeometry& geometry_;
  int64_t length_;
  Panels panels_;
};

}  // namespace

std::unique_ptr<ConvForward> make_narrow_forward(const ConvGeometry& geometry) {
  return std::make_unique<NarrowForward>(geometry);
}

std::unique_ptr<ConvGradient> make_narrow_gradient(const ConvGeometry& geometry) {
  return std::make_unique<NarrowGradient>(geometry);
}

}  // namespace paceline::cpu
