#include "cpu/ops/wide_dense.h"

namespace paceline::cpu {
namespace {

/// Inputs in one product, so that the batch's part of them stays in the L2 cache.
constexpr int64_t kDepth = 384;

/// Fewer samples than this are not worth a thread, which must read the weights for them.
constexpr int64_t kSampleGroup = 6;

/// In bf16, the scratch holds PairedSteps, then a panel's paired weights, then the paired inputs.
constexpr int64_t kWeightsRoom = round_up(PairedSteps::room_for(kDepth), kLine);

int64_t inputs_room(const ConvGeometry& g) {
  return kWeightsRoom + kDepth * g.filters.by_input().width;
}

}  // namespace

WideForward::WideForward(const OpSetup& setup, const WideGeometry& geometry)
    : geometry_(geometry),
      grid_(ThreadGrid::for_items(setup.threads, geometry.filters.by_input().count(),
                                  divide_up(setup.batch_size, kSampleGroup), 0.02)) {
  if (!geometry.bf16) return;
  int64_t span = 0;
  for (Range steps = steps_from(0); steps.size() > 0; steps = steps_from(steps.end)) {
    span = std::max<int64_t>(span, geometry.steps[steps.end - 1] - geometry.steps[steps.begin] + 1);
  }
  const int64_t pitch = odd_lines(span + kLine);
  paired_rows_ = strided(geometry.chunk, pitch);
  setup.needs.ask_scratch(inputs_room(geometry) + geometry.chunk * pitch);
}

void WideForward::run(Context& context) const {
  const Range panels = grid_.first_share(context, geometry_.filters.by_input().count());
  const Range own = grid_.second_share(context, context.samples.size());
  if (panels.size() == 0 || own.size() == 0) return;
  geometry_.for_chunks(own, [&](Range samples) {
    for (Range steps = steps_from(0); steps.size() > 0; steps = steps_from(steps.end)) {
      run_steps(context, samples, steps, panels);
    }
  });
}

/// The runs are of about the same length, and even but for the last, so that they pair up.
Range WideForward::steps_from(int64_t first) const {
  const int64_t left = geometry_.depth() - first;
  if (left == 0) return {first, first};
  return {first, first + std::min(left, round_up(divide_up(left, divide_up(left, kDepth)), 2))};
}

void WideForward::run_steps(Context& context, Range samples, Range steps, Range panels) const {
  const WideGeometry& g = geometry_;
  const bool last = steps.end == g.depth();
  Product product{.a = g.inputs(context, samples.begin),
                  .a_rows = g.input_rows.data(),
                  .a_steps = &g.steps[steps.begin],
                  .c = g.output.value.start(context) + samples.begin * g.output_pitch,
                  .c_rows = g.output_rows.data(),
                  .rows = static_cast<int>(samples.size()),
                  .depth = static_cast<int>(steps.size()),
                  .accumulate = steps.begin > 0,
                  .relu = last && g.activation == Activation::kRelu};
  const PairedSteps pairs = g.bf16 ? pair_inputs(context, samples, steps, product) : PairedSteps{};

  for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
    const Range next = panel + 1 < panels.end ? g.weights_at(steps, panel + 1)
                                              : g.weights_at(steps_from(steps.end), panels.begin);
    context.lookahead.clear();
    context.lookahead.add(context.weights + next.begin, next.size());

    g.set_forward_panel(product, context, context.weights + g.weights_at(steps, panel).begin, panel);
    if (steps.begin > 0) product.bias = nullptr;
    if (g.bf16) {
      float* paired = context.scratch + kWeightsRoom;
      g.kernels.pair_rows({pairs.firsts, product.b, product.b_stride, product.b_stride}, paired,
                          product.b_stride);
      product.b = paired;
    }
    g.multiply(context, product);

    const Range outputs = g.filters.outputs_of(panel);
    context.multiply_adds += samples.size() * steps.size() * outputs.size();
    if (last && g.activation != Activation::kNone && !product.relu) {
      const Pixels output{product.c + outputs.begin, g.output_rows.data()};
      g.kernels.activate({product.rows, static_cast<int>(outputs.size())}, g.activation, output, {},
                         output);
    }
  }
}

PairedSteps WideForward::pair_inputs(const Context& context, Range samples, Range steps,
                                     Product& product) const {
  const WideGeometry& g = geometry_;
  const Range read{g.steps[steps.begin], g.steps[steps.end - 1] + 1};
  float* paired = context.scratch + inputs_room(g);
  for (int64_t row = 0; row < samples.size(); ++row) {
    pair_values(g.kernels, g.inputs(context, samples.begin + row) + read.begin, read.size(), 1,
                paired + paired_rows_[row]);
  }
  const PairedSteps pairs = pair_steps(std::span(g.steps).subspan(steps.begin, steps.size()), 1,
                                       reinterpret_cast<int32_t*>(context.scratch));
  product.a = paired - read.begin;
  product.a_rows = paired_rows_.data();
  product.a_steps = pairs.offsets.data();
  product.depth = pairs.depth();
  product.pairs = true;
  return pairs;
}

}  // namespace paceline::cpu
