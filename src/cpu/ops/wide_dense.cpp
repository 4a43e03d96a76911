#include "cpu/ops/conv_geometry.h"

namespace paceline::cpu {
namespace {

/// Inputs in one forward product, so that the batch's part of them stays in the L2 cache.
constexpr int kForwardDepth = 384;

/// Threads share the samples of a panel in groups of this many, which is whole tiles.
constexpr int64_t kSampleGroup = 24;

/// A dense layer too large to give each thread a gradient of it. Threads share its outputs in the
/// forward pass and its inputs in the backward pass. A thread is then the only user of its rows of
/// weights, and updates each block of them as soon as it has that block's gradient.
class WideDense final : public Op {
 public:
  explicit WideDense(const OpSetup& setup)
      : geometry_(setup),
        input_pitch_(geometry_.input->layout.sample_pitch()),
        output_pitch_(geometry_.output.layout.sample_pitch()),
        chunk_(std::min<int64_t>(ConvGeometry::kMaxRows,
                                 INT32_MAX / std::max(input_pitch_, output_pitch_))),
        input_rows_(strided(chunk_, input_pitch_)),
        output_rows_(strided(chunk_, output_pitch_)) {
    if (setup.mode == Mode::kTraining) {
      const Panels& by_output = geometry_.filters.by_output();
      setup.needs.ask_scratch(by_output.width *
                              std::max(by_output.rows, geometry_.filters.by_input().width));
    }
  }

  void forward(Context& context) override {
    for_chunks(context, [&](Range samples) {
      for (int first = 0; first < geometry_.depth(); first += kForwardDepth) {
        forward_steps(context, samples,
                      {first, std::min(first + kForwardDepth, geometry_.depth())});
      }
    });
  }

  void gather_backward(Context& context) override {
    const ConvGeometry& g = geometry_;
    const Pixels gradients = g.output.gradients(context);
    g.kernels.activate_backward(g.output.area(context), g.activation, g.output.values(context),
                                gradients, {gradients}, g.bias_gradient(context));
  }

  void backward(Context& context) override {
    const ConvGeometry& g = geometry_;
    const Panels& blocks = g.filters.by_output();
    const Range share = share_of(blocks.count(), context.thread, context.threads);
    for (int64_t block = share.begin; block < share.end; ++block) {
      const Range rows = g.filters.rows_of(blocks.columns_of(block));
      if (g.input->needs_gradient) input_gradient(context, block, rows);
      for (int64_t panel = 0; panel < g.filters.by_input().count(); ++panel) {
        weight_gradient(context, rows, panel);
      }
      context.multiply_adds +=
          context.samples.size() * rows.size() * g.outputs * (g.input->needs_gradient ? 2 : 1);
    }
  }

 private:
  /// An empty batch is one empty chunk, so that its gradient of zero gets written.
  template <class Action>
  void for_chunks(const Context& context, const Action& action) const {
    const int64_t chunks = std::max<int64_t>(1, divide_up(context.samples.size(), chunk_));
    for (int64_t chunk = 0; chunk < chunks; ++chunk) {
      action(share_of(context.samples.size(), chunk, chunks));
    }
  }

  const float* inputs(const Context& context, int64_t sample) const {
    return geometry_.input->value.start(context) + geometry_.patches[0] + sample * input_pitch_;
  }

  const float* output_gradients(const Context& context, int64_t sample) const {
    return geometry_.output.gradient.start(context) + sample * output_pitch_;
  }

  /// Threads take equal runs of (panel, group of samples), so a narrow layer is shared too.
  void forward_steps(Context& context, Range samples, Range steps) const {
    const int64_t groups = divide_up(samples.size(), kSampleGroup);
    const Range share =
        share_of(geometry_.filters.by_input().count() * groups, context.thread, context.threads);
    for (int64_t unit = share.begin; unit < share.end;) {
      const int64_t panel = unit / groups;
      const int64_t end = std::min(share.end, (panel + 1) * groups);
      const int64_t first = samples.begin + (unit - panel * groups) * kSampleGroup;
      forward_panel(context, {first, std::min(first + (end - unit) * kSampleGroup, samples.end)},
                    steps, panel);
      unit = end;
    }
  }

  void forward_panel(Context& context, Range samples, Range steps, int64_t panel) const {
    const ConvGeometry& g = geometry_;
    const bool last = steps.end == g.depth();
    Product product{.a = inputs(context, samples.begin),
                    .a_rows = input_rows_.data(),
                    .a_steps = &g.steps[steps.begin],
                    .c = g.output.value.start(context) + samples.begin * output_pitch_,
                    .c_rows = output_rows_.data(),
                    .rows = static_cast<int>(samples.size()),
                    .depth = static_cast<int>(steps.size()),
                    .accumulate = steps.begin > 0};
    g.set_forward_panel(product, context, context.weights + g.weights, panel);
    product.b += steps.begin * product.b_stride;
    if (steps.begin > 0) product.bias = nullptr;
    g.kernels.product(product);

    const Range columns = g.filters.by_input().columns_of(panel);
    const Area area{product.rows,
                    static_cast<int>(std::min<int64_t>(columns.end, g.outputs) - columns.begin)};
    context.multiply_adds += steps.size() * area.pixels * area.channels;
    if (last && g.activation != Activation::kNone) {
      const Pixels output{product.c + columns.begin, output_rows_.data()};
      g.kernels.activate(area, g.activation, output, {}, output);
    }
  }

  void input_gradient(const Context& context, int64_t block, Range rows) const {
    const ConvGeometry& g = geometry_;
    const Panels& blocks = g.filters.by_output();
    const int64_t width = blocks.columns_of(block).size();
    if (rows.size() < width) std::fill_n(context.scratch, width * blocks.rows, 0);
    g.filters.derive_output_panel(context.weights + g.weights, block, context.scratch);
    for_chunks(context, [&](Range samples) {
      Product product{
          .a = output_gradients(context, samples.begin),
          .a_rows = output_rows_.data(),
          .c = g.input->gradient.start(context) + g.patches[0] + samples.begin * input_pitch_,
          .c_rows = input_rows_.data(),
          .rows = static_cast<int>(samples.size()),
          .accumulate = g.input.adds_gradient};
      g.set_backward_panel(product, context.scratch, block);
      g.kernels.product(product);
    });
  }

  void weight_gradient(const Context& context, Range rows, int64_t panel) const {
    const ConvGeometry& g = geometry_;
    const Range columns = g.filters.by_input().columns_of(panel);
    const int64_t start =
        g.weights + g.filters.by_input().start_of(panel) + rows.begin * columns.size();
    float* gradient = context.update != nullptr ? context.scratch : context.gradients + start;
    for_chunks(context, [&](Range samples) {
      Product product{.a = inputs(context, samples.begin),
                      .a_rows = &g.steps[rows.begin],
                      .a_steps = input_rows_.data(),
                      .b = output_gradients(context, samples.begin) + columns.begin,
                      .b_stride = output_pitch_,
                      .c = gradient,
                      .c_rows = g.counting.data(),
                      .c_scale = columns.size(),
                      .rows = static_cast<int>(rows.size()),
                      .depth = static_cast<int>(samples.size()),
                      .accumulate = samples.begin > 0};
      g.set_columns(product, {0, columns.size()});
      g.kernels.product(product);
    });
    if (context.update != nullptr) {
      g.kernels.update(*context.update, context.weights, gradient, start,
                       rows.size() * columns.size());
    }
  }

  ConvGeometry geometry_;
  int64_t input_pitch_;
  int64_t output_pitch_;
  /// The most samples in one product.
  int64_t chunk_;
  std::vector<int32_t> input_rows_;
  std::vector<int32_t> output_rows_;
};

}  // namespace

std::unique_ptr<Op> make_wide_dense(const OpSetup& setup) {
  return std::make_unique<WideDense>(setup);
}

}  // namespace paceline::cpu
