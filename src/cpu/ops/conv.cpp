#include <optional>

#include "cpu/ops/conv_backward.h"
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
  return make_direct_forward(geometry, setup);
}

/// The forward pass, with its bias, pool and activation.
class ForwardPass {
 public:
  ForwardPass(const OpSetup& setup, const ConvGeometry& geometry)
      : geometry_(geometry),
        method_(make_forward(setup, geometry)),
        chunking_(method_->chunking()),
        pools_apart_(geometry.pool_size > 1 && !method_->pools()),
        places_(geometry, pools_apart_ ? chunking_.most_cells() * geometry.pool_size : 0) {
    setup.needs.ask_scratch(places_.size() + method_->scratch_size());
  }

  const ConvForward& method() const { return *method_; }

  void run(Context& context) const {
    const int64_t bands = context.samples.size() * chunking_.bands_per_sample();
    geometry_.for_groups(chunking_.cells_of(context.part_of(bands)), [&](Range cells) {
      method_->begin(context, cells, context.scratch + places_.size());
      chunking_.for_chunks(cells, [&](Range chunk) { run_chunk(context, chunk); });
    });
  }

 private:
  void run_chunk(Context& context, Range cells) const {
    const ConvGeometry& g = geometry_;
    const Area area{static_cast<int>(cells.size()), g.outputs};
    const Pixels output = g.output.all_values(context).from(cells.begin);
    float* scratch = context.scratch + places_.size();
    const bool relu = g.activation == Activation::kRelu;
    if (pools_apart_) {
      const Pixels places = places_.at(context.scratch);
      method_->multiply(context, {cells, places, scratch}, /*relu=*/false);
      g.kernels.pool_runs(area, {g.pool_size, places, g.winners(context, cells.begin)}, relu,
                          output);
    } else {
      method_->multiply(context, {cells, output, scratch}, relu);
    }
    if (g.activation != Activation::kNone && !relu) {
      g.kernels.activate(area, g.activation, output, {}, output);
    }
  }

  const ConvGeometry& geometry_;
  std::unique_ptr<ConvForward> method_;
  Chunking chunking_;
  bool pools_apart_;
  /// The products before such a pool.
  ScratchRows places_;
};

/// A conv or small dense layer.
class Conv final : public Op {
 public:
  explicit Conv(const OpSetup& setup) : geometry_(setup), forward_(setup, geometry_) {
    if (setup.node.needs_gradient) backward_.emplace(setup, geometry_);
  }

  void derive(Context& context) override {
    forward_.method().derive(context);
    if (backward_) backward_->method().derive(context);
  }

  void forward(Context& context) override { forward_.run(context); }
  void backward(Context& context) override { backward_->run(context); }
  void finish_backward(Context& context) override { backward_->method().finish(context); }
  void weights(Context& context) override { backward_->run_slices(context); }

  std::string method(bool backward) const override {
    return backward ? backward_->method().name() : forward_.method().name();
  }

 private:
  ConvGeometry geometry_;
  ForwardPass forward_;
  std::optional<ConvBackward> backward_;
};

}  // namespace

std::unique_ptr<Op> make_conv(const OpSetup& setup) {
  return std::make_unique<Conv>(setup);
}

}  // namespace paceline::cpu
