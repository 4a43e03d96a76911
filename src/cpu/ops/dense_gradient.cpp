#include "cpu/ops/conv_method.h"

namespace paceline::cpu {
namespace {

/// Enough places to hide the reading and writing of the weights' gradient, and few enough for a
/// panel of their own gradients to stay in the L1 cache.
constexpr int64_t kChunkPlaces = 128;

class DenseGradient final : public ConvGradient {
 public:
  DenseGradient(const ConvGeometry& geometry, Needs& needs)
      : geometry_(geometry),
        places_(geometry, geometry.pool_size > 1 ? kChunkPlaces : 0),
        by_output_(geometry.input->needs_gradient
                       ? needs.ask_derived(geometry.filters.by_output().size())
                       : 0) {}

  const char* name() const override { return ""; }
  Chunking chunking() const override {
    return {geometry_.cells_per_sample(), kChunkPlaces / geometry_.pool_size};
  }
  int64_t scratch_size() const override { return places_.size(); }

  void derive(Context& context) const override {
    if (!geometry_.input->needs_gradient) return;
    const Panels& panels = geometry_.filters.by_output();
    const Range share = share_of(panels.count(), context.thread, context.threads);
    for (int64_t panel = share.begin; panel < share.end; ++panel) {
      geometry_.filters.derive_output_panel(
          context.weights + geometry_.weights, panel,
          context.derived_weights + by_output_ + panels.start_of(panel));
    }
  }

  void add(Context& context, const Chunk& chunk) const override {
    const ConvGeometry& g = geometry_;
    const Range cells = chunk.cells;
    Pixels values = chunk.pixels;
    if (g.pool_size > 1) {
      values = places_.at(chunk.scratch);
      g.kernels.unpool_runs({static_cast<int>(cells.size()), g.outputs}, chunk.pixels,
                            {g.pool_size, values, g.winners(context, cells.begin)});
    }
    const Range places{cells.begin * g.pool_size, cells.end * g.pool_size};
    add_to_weights(context, places, values);
    if (g.input->needs_gradient) add_to_input(context, places, values);
  }

 private:
  void add_to_weights(Context& context, Range places, Pixels values) const {
    const ConvGeometry& g = geometry_;
    const Panels& panels = g.filters.by_input();
    Product product{.a = g.input->value.start(context),
                    .a_rows = g.steps.data(),
                    .a_steps = &g.patches[places.begin],
                    .b_stride = places_.pitch(),
                    .c_rows = g.counting.data(),
                    .rows = g.depth(),
                    .depth = static_cast<int>(places.size()),
                    .accumulate = true};
    for (int64_t panel = 0; panel < panels.count(); ++panel) {
      const Range columns = panels.columns_of(panel);
      product.b = values.base + columns.begin;
      product.c = context.own_gradients + g.weights + panels.start_of(panel);
      product.c_scale = columns.size();
      g.set_columns(product, {0, columns.size()});
      g.kernels.product(product);
    }
    context.multiply_adds += places.size() * g.depth() * g.outputs;
  }

  /// Each place adds to its own patch. That serves any stride, and multiplies no padding.
  void add_to_input(Context& context, Range places, Pixels values) const {
    const ConvGeometry& g = geometry_;
    const Panels& panels = g.filters.by_output();
    Product product{.a = values.base,
                    .a_rows = values.offsets,
                    .c = g.input->gradient.start(context),
                    .c_rows = &g.patches[places.begin],
                    .rows = static_cast<int>(places.size()),
                    .accumulate = true};
    for (int64_t panel = 0; panel < panels.count(); ++panel) {
      g.set_backward_panel(product, context.derived_weights + by_output_ + panels.start_of(panel),
                           panel);
      g.kernels.product(product);
    }
    context.multiply_adds += places.size() * g.depth() * g.outputs;
  }

  const ConvGeometry& geometry_;
  /// The gradients of the places under a pool.
  ScratchRows places_;
  /// The offset of the derived weights.
  int64_t by_output_;
};

}  // namespace

std::unique_ptr<ConvGradient> make_dense_gradient(const ConvGeometry& geometry, Needs& needs) {
  return std::make_unique<DenseGradient>(geometry, needs);
}

}  // namespace paceline::cpu
