#include "cpu/ops/conv_method.h"

namespace paceline::cpu {
namespace {

/// Few enough for their patches and products to stay in the L1 cache.
constexpr int64_t kChunkPlaces = 96;
constexpr int64_t kPooledChunkPlaces = 240;

class DirectForward final : public ConvForward {
 public:
  DirectForward(const ConvGeometry& geometry, Needs& needs)
      : geometry_(geometry),
        by_input_(geometry.filters.stored_by_output()
                      ? needs.ask_derived(geometry.filters.by_input().size())
                      : 0) {}

  const char* name() const override { return ""; }
  Chunking chunking() const override {
    return {geometry_.cells_per_sample(),
            (pools() ? kPooledChunkPlaces : kChunkPlaces) / geometry_.pool_size};
  }
  int64_t scratch_size() const override { return 0; }
  bool pools() const override { return geometry_.pool_size == kFusedPool; }

  void derive(Context& context) const override {
    const Filters& filters = geometry_.filters;
    if (!filters.stored_by_output()) return;
    const int lanes = geometry_.kernels.lanes;
    const Range share =
        share_of(filters.by_output().columns / lanes, context.thread, context.threads);
    filters.derive_by_input(context.weights + geometry_.weights,
                            {share.begin * lanes, share.end * lanes},
                            context.derived_weights + by_input_);
  }

  void multiply(Context& context, const Chunk& chunk, bool relu) const override {
    const ConvGeometry& g = geometry_;
    const float* weights = g.filters.stored_by_output() ? context.derived_weights + by_input_
                                                        : context.weights + g.weights;
    Product product{.a = g.input->value.start(context),
                    .a_rows = &g.patches[chunk.cells.begin * g.pool_size],
                    .a_steps = g.steps.data(),
                    .c = chunk.pixels.base,
                    .c_rows = chunk.pixels.offsets,
                    .rows = static_cast<int>(chunk.cells.size()) * g.pool_size,
                    .depth = g.depth(),
                    .relu = relu,
                    .winners = pools() ? g.winners(context, chunk.cells.begin) : nullptr,
                    .winners_pitch = g.output.layout.pitch};
    for (int64_t panel = 0; panel < g.filters.by_input().count(); ++panel) {
      g.set_forward_panel(product, context, weights, panel);
      g.kernels.product(product);
    }
    context.multiply_adds += int64_t{product.rows} * g.depth() * g.outputs;
  }

 private:
  const ConvGeometry& geometry_;
  /// The offset of the derived weights, if they are stored by output.
  int64_t by_input_;
};

}  // namespace

std::unique_ptr<ConvForward> make_direct_forward(const ConvGeometry& geometry, Needs& needs) {
  return std::make_unique<DirectForward>(geometry, needs);
}

}  // namespace paceline::cpu
