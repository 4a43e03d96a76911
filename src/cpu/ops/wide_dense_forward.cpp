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

/// The first run of some steps. Runs are of about the same length, and even but for the last, so
/// that they pair up.
Range first_run(Range steps) {
  if (steps.size() == 0) return steps;
  const int64_t even = round_up(divide_up(steps.size(), divide_up(steps.size(), kDepth)), 2);
  return {steps.begin, std::min(steps.end, steps.begin + even)};
}

/// A thread then uses only the weights that it updates. Its sums pass between the caches instead,
/// which must be much less. Inference never does so, as its bytes must not depend on the threads.
bool shares_inputs(const OpSetup& setup, const WideGeometry& g) {
  return setup.node.needs_gradient && setup.threads > 1 && g.owners.ways == 1 &&
         setup.batch_size == g.chunk && 4 * setup.batch_size * setup.threads <= g.depth();
}

}  // namespace

WideForward::WideForward(const OpSetup& setup, const WideGeometry& geometry)
    : geometry_(geometry),
      grid_(ThreadGrid::for_panels(setup.threads, geometry.filters.by_input(),
                                   {1, setup.batch_size, kSampleGroup}, 0.02)) {
  if (shares_inputs(setup, geometry)) {
    partial_sums_ = setup.needs.ask_derived(setup.threads * geometry.chunk * geometry.output_pitch);
  }
  if (!geometry.bf16) return;
  // A run may start and end anywhere in a pixel.
  const Layout& input = geometry.input->layout;
  const int64_t padding =
      (kDepth / input.shape.channels + 1) * (input.pitch - input.shape.channels);
  const int64_t pitch = odd_lines(kDepth + padding + kLine);
  paired_rows_ = strided(geometry.chunk, pitch);
  setup.needs.ask_scratch(inputs_room(geometry) + geometry.chunk * pitch);
}

void WideForward::run(Context& context) const {
  return partial_sums_ ? run_by_inputs(context) : run_by_outputs(context);
}

void WideForward::run_by_outputs(Context& context) const {
  const WideGeometry& g = geometry_;
  const Range panels = grid_.first_share(context, g.filters.by_input().count());
  g.for_chunks(grid_.second_share(context, context.samples.size()), [&](Range samples) {
    float* sums = g.output.value.start(context) + samples.begin * g.output_pitch;
    run_work(context, {samples, {0, g.depth()}, panels, sums});
  });
}

void WideForward::run_by_inputs(Context& context) const {
  const WideGeometry& g = geometry_;
  float* sums = context.derived_weights + *partial_sums_;
  const int64_t stride = g.chunk * g.output_pitch;
  const Range steps = g.rows_of(g.owners.first_share(context, g.filters.by_output().count()));
  run_work(context, {context.samples,
                     steps,
                     {0, g.filters.by_input().count()},
                     sums + context.thread * stride,
                     false});
  context.team->barrier();

  const Range columns = context.share_by_lines({0, g.outputs});
  if (columns.size() == 0) return;
  const Pixels output =
      Pixels{g.output.value.start(context), g.output_rows.data()}.from_channel(columns.begin);
  for (int64_t sample = 0; sample < context.samples.size(); ++sample) {
    g.kernels.sum_parts(sums + g.output_rows[sample] + columns.begin, stride, context.threads,
                        output[sample], round_up(columns.size(), g.kernels.lanes));
  }
  g.kernels.activate({static_cast<int>(context.samples.size()), static_cast<int>(columns.size())},
                     g.activation, output, {}, output);
}

void WideForward::run_work(Context& context, const Work& work) const {
  if (work.samples.size() == 0 || work.panels.size() == 0) return;
  for (Range run = first_run(work.steps); run.size() > 0;
       run = first_run({run.end, work.steps.end})) {
    run_steps(context, work, run);
  }
}

void WideForward::run_steps(Context& context, const Work& work, Range steps) const {
  const WideGeometry& g = geometry_;
  const Range samples = work.samples;
  const Range panels = work.panels;
  const bool last = work.whole && steps.end == work.steps.end;
  Product product{.a = g.inputs(context, samples.begin),
                  .a_rows = g.input_rows.data(),
                  .a_steps = &g.steps[steps.begin],
                  .c = work.sums,
                  .c_rows = g.output_rows.data(),
                  .rows = static_cast<int>(samples.size()),
                  .depth = static_cast<int>(steps.size()),
                  .accumulate = steps.begin > work.steps.begin,
                  .relu = last && g.activation == Activation::kRelu};
  const PairedSteps pairs = g.bf16 ? pair_inputs(context, samples, steps, product) : PairedSteps{};

  for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
    const Range next = panel + 1 < panels.end
                           ? g.weights_at(steps, panel + 1)
                           : g.weights_at(first_run({steps.end, work.steps.end}), panels.begin);
    context.lookahead.clear();
    context.lookahead.add(context.weights + next.begin, next.size() * sizeof(float));

    g.set_forward_panel(product, context, context.weights + g.weights_at(steps, panel).begin,
                        panel);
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
