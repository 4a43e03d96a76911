#include <optional>

#include "cpu/ops/conv_geometry.h"
#include "cpu/ops/conv_method.h"

namespace paceline::cpu {
namespace {

std::unique_ptr<ConvForward> make_forward(const OpSetup& setup, const ConvGeometry& geometry) {
  if (setup.winograd != nullptr) return make_winograd_forward(geometry, setup);
  // Inference leaves out dropout, so its input may be laid out otherwise than training's.
  const Layout& input = geometry.input->layout;
  if (setup.filter_storage().method == Method::kNarrow && !input.has_border() &&
      input.pitch == geometry.filters.pitch()) {
    return make_narrow_forward(geometry);
  }
  return make_direct_forward(geometry, setup.needs);
}

std::unique_ptr<ConvGradient> make_gradient(const OpSetup& setup, const ConvGeometry& geometry) {
  const Method method = setup.filter_storage().method;
  if (method == Method::kNarrow) return make_narrow_gradient(geometry);
  if (method == Method::kSparse) return make_sparse_gradient(geometry);
  if (method == Method::kWinner) return make_winner_gradient(geometry);
  if (setup.winograd != nullptr && geometry.pool_size == 1) {
    return make_winograd_gradient(geometry, setup);
  }
  return make_dense_gradient(geometry, setup.needs);
}

/// A conv or small dense layer with its bias, pool and activation, split by samples.
class Conv final : public Op {
 public:
  explicit Conv(const OpSetup& setup)
      : geometry_(setup),
        forward_(make_forward(setup, geometry_)),
        pools_apart_(geometry_.pool_size > 1 && !forward_->pools()),
        places_(geometry_,
                pools_apart_ ? forward_->chunking().most_cells() * geometry_.pool_size : 0) {
    setup.needs.ask_scratch(places_.size() + forward_->scratch_size());
    if (setup.mode == Mode::kTraining) {
      gradient_ = make_gradient(setup, geometry_);
      cells_.emplace(geometry_, gradient_->chunking().most_cells());
      setup.needs.ask_scratch(cells_->size() + gradient_->scratch_size());
    }
  }

  void derive(Context& context) override {
    forward_->derive(context);
    if (gradient_) gradient_->derive(context);
  }

  void forward(Context& context) override {
    forward_->chunking().for_chunks(context.samples.size(),
                                    [&](Range cells) { forward_chunk(context, cells); });
  }

  void backward(Context& context) override {
    gradient_->chunking().for_chunks(context.samples.size(),
                                     [&](Range cells) { backward_chunk(context, cells); });
  }

  void finish_backward(Context& context) override { gradient_->finish(context); }

  std::string method(bool backward) const override {
    return backward ? gradient_->name() : forward_->name();
  }

 private:
  void forward_chunk(Context& context, Range cells) const {
    const ConvGeometry& g = geometry_;
    const Area area{static_cast<int>(cells.size()), g.outputs};
    const Pixels output = g.output.values(context).from(cells.begin);
    float* scratch = context.scratch + places_.size();
    const bool relu = g.activation == Activation::kRelu;
    if (pools_apart_) {
      const Pixels places = places_.at(context.scratch);
      forward_->multiply(context, {cells, places, scratch}, /*relu=*/false);
      g.kernels.pool_runs(area, {g.pool_size, places, g.winners(context, cells.begin)}, relu,
                          output);
    } else {
      forward_->multiply(context, {cells, output, scratch}, relu);
    }
    if (g.activation != Activation::kNone && !relu) {
      g.kernels.activate(area, g.activation, output, {}, output);
    }
  }

  void backward_chunk(Context& context, Range cells) const {
    const ConvGeometry& g = geometry_;
    const Pixels before_activation = cells_->at(context.scratch);
    g.kernels.activate_backward({static_cast<int>(cells.size()), g.outputs}, g.activation,
                                g.output.values(context).from(cells.begin),
                                g.output.gradients(context).from(cells.begin), {before_activation},
                                g.bias_gradient(context));
    if (g.input->needs_gradient) {
      // Each sample as the chunks reach it, so that the zeros are still in the cache.
      g.input.prepare_to_add(context, {divide_up(cells.begin, g.cells_per_sample()),
                                       divide_up(cells.end, g.cells_per_sample())});
    }
    gradient_->add(context, {cells, before_activation, context.scratch + cells_->size()});
  }

  ConvGeometry geometry_;
  std::unique_ptr<ConvForward> forward_;
  bool pools_apart_;
  /// The products before such a pool.
  ScratchRows places_;
  std::unique_ptr<ConvGradient> gradient_;
  std::optional<ScratchRows> cells_;
};

}  // namespace

std::unique_ptr<Op> make_conv(const OpSetup& setup) {
  return std::make_unique<Conv>(setup);
}

}  // namespace paceline::cpu
