#include <optional>

#include "cpu/ops/conv_geometry.h"
#include "cpu/ops/conv_gradient.h"

namespace paceline::cpu {
namespace {

/// Places in one forward product: whole tiles of any height, whose results stay in the L1 cache
/// for the pool.
constexpr int64_t kForwardPlaces = 96;

std::unique_ptr<ConvGradient> make_gradient(const OpSetup& setup, const ConvGeometry& geometry) {
  switch (setup.filter_storage().method) {
    case Method::kSparse:
      return make_sparse_gradient(geometry);
    case Method::kWinner:
      return make_winner_gradient(geometry);
    default:
      return make_dense_gradient(geometry, setup.needs);
  }
}

/// A conv or small dense layer with its bias, pool and activation, split by samples.
class Conv final : public Op {
 public:
  explicit Conv(const OpSetup& setup)
      : geometry_(setup),
        forward_cells_(std::max<int64_t>(1, kForwardPlaces / geometry_.pool_size)),
        places_(geometry_, geometry_.pool_size > 1 ? forward_cells_ * geometry_.pool_size : 0) {
    setup.needs.ask_scratch(places_.size());
    if (geometry_.filters.stored_by_output()) {
      by_input_ = setup.needs.ask_derived(geometry_.filters.by_input().size());
    }
    if (setup.mode == Mode::kTraining) {
      gradient_ = make_gradient(setup, geometry_);
      cells_.emplace(geometry_, gradient_->chunk_cells());
      setup.needs.ask_scratch(cells_->size() + gradient_->scratch_size());
    }
  }

  void derive(Context& context) override {
    const Filters& filters = geometry_.filters;
    if (filters.stored_by_output()) {
      const int lanes = geometry_.kernels.lanes;
      const Range share =
          share_of(filters.by_output().columns / lanes, context.thread, context.threads);
      filters.derive_by_input(context.weights + geometry_.weights,
                              {share.begin * lanes, share.end * lanes},
                              context.derived_weights + by_input_);
    }
    if (gradient_) gradient_->derive(context);
  }

  void forward(Context& context) override {
    const int64_t cells = geometry_.output.area(context).pixels;
    for (int64_t cell = 0; cell < cells; cell += forward_cells_) {
      forward_cells(context, {cell, std::min(cell + forward_cells_, cells)});
    }
    context.multiply_adds += cells * geometry_.pool_size * geometry_.depth() * geometry_.outputs;
  }

  void backward(Context& context) override {
    const ConvGeometry& g = geometry_;
    const int64_t cells = g.output.area(context).pixels;
    const int64_t chunks = divide_up(cells, gradient_->chunk_cells());
    const Pixels before_activation = cells_->at(context.scratch);
    for (int64_t index = 0; index < chunks; ++index) {
      const Range chunk = share_of(cells, index, chunks);
      g.kernels.activate_backward({static_cast<int>(chunk.size()), g.outputs}, g.activation,
                                  g.output.values(context).from(chunk.begin),
                                  g.output.gradients(context).from(chunk.begin),
                                  {before_activation}, g.bias_gradient(context));
      if (g.input->needs_gradient) {
        // Each sample as the chunks reach it, so that the zeros are still in the cache.
        g.input.prepare_to_add(context, {divide_up(chunk.begin, g.cells_per_sample()),
                                         divide_up(chunk.end, g.cells_per_sample())});
      }
      gradient_->add(context, {chunk, before_activation, context.scratch + cells_->size()});
    }
  }

  std::string method(bool backward) const override { return backward ? gradient_->name() : ""; }

 private:
  void forward_cells(const Context& context, Range cells) const {
    const ConvGeometry& g = geometry_;
    const Area area{static_cast<int>(cells.size()), g.outputs};
    const Pixels output = g.output.values(context).from(cells.begin);
    if (g.pool_size > 1) {
      const Pixels places = places_.at(context.scratch);
      multiply(context, cells, places, /*relu=*/false);
      g.kernels.pool_runs(area, {g.pool_size, places, g.winners(context, cells.begin)},
                          g.activation, output);
      return;
    }
    multiply(context, cells, output, g.activation == Activation::kRelu);
    if (g.activation != Activation::kNone && g.activation != Activation::kRelu) {
      g.kernels.activate(area, g.activation, output, {}, output);
    }
  }

  void multiply(const Context& context, Range cells, Pixels to, bool relu) const {
    const ConvGeometry& g = geometry_;
    const float* weights = g.filters.stored_by_output() ? context.derived_weights + by_input_
                                                        : context.weights + g.weights;
    Product product{.a = g.input->value.start(context),
                    .a_rows = &g.patches[cells.begin * g.pool_size],
                    .a_steps = g.steps.data(),
                    .c = to.base,
                    .c_rows = to.offsets,
                    .rows = static_cast<int>(cells.size()) * g.pool_size,
                    .depth = g.depth(),
                    .relu = relu};
    for (int64_t panel = 0; panel < g.filters.by_input().count(); ++panel) {
      g.set_forward_panel(product, context, weights, panel);
      g.kernels.product(product);
    }
  }

  ConvGeometry geometry_;
  int64_t forward_cells_;
  /// The products before the pool.
  ScratchRows places_;
  /// The offset of the derived weights, if they are stored by output.
  int64_t by_input_ = 0;
  std::unique_ptr<ConvGradient> gradient_;
  std::optional<ScratchRows> cells_;
};

}  // namespace

std::unique_ptr<Op> make_conv(const OpSetup& setup) {
  return std::make_unique<Conv>(setup);
}

}  // namespace paceline::cpu
