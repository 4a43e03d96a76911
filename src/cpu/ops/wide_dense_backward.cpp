#include <numeric>

#include "cpu/ops/wide_dense.h"

namespace paceline::cpu {
namespace {

/// Outputs in a slab, so that a chunk's gradients of them stay in the L2 cache.
constexpr int64_t kSlabOutputs = 256;

}  // namespace

WideBackward::WideBackward(const OpSetup& setup, const WideGeometry& geometry)
    : geometry_(geometry),
      slab_panels_(kSlabOutputs / geometry.filters.by_input().width),
      slab_pitch_(odd_lines(kSlabOutputs + kLine)),
      slab_rows_(strided(geometry.chunk, slab_pitch_)),
      block_rows_(strided(geometry.chunk, odd_lines(geometry.filters.by_output().width))),
      evens_(strided(std::max(geometry.chunk, kSlabOutputs), 2)) {
  const int64_t block = geometry.filters.by_output().width;
  const int64_t pairs = geometry.bf16 ? geometry.chunk : 0;
  std::array<int64_t, kRooms> sizes{};
  sizes[kTransposed] = sizes[kPairedWeights] = kSlabOutputs * block;
  sizes[kGradient] = block * geometry.filters.by_input().width;
  sizes[kPairedInputs] = pairs * odd_lines(block);
  sizes[kByOutput] = sizes[kBySample] = pairs * slab_pitch_;
  std::partial_sum(sizes.begin(), sizes.end(), rooms_.begin() + 1);
  setup.needs.ask_scratch(rooms_.back() + PairedSteps::room_for(std::ssize(evens_)));
}

void WideBackward::run(Context& context) const {
  const Filters& filters = geometry_.filters;
  const ThreadGrid& grid = geometry_.owners;
  const Range blocks = grid.first_share(context, filters.by_output().count());
  const Range panels{0, filters.by_input().count()};
  const bool input = geometry_.input->needs_gradient;
  if (grid.ways == 1) return run_sweep(context, {context.samples, blocks, panels, input, true});
  if (input) {
    run_sweep(context,
              {grid.second_share(context, context.samples.size()), blocks, panels, true, false});
    context.team->barrier();  // No weight may move before that.
  }
  run_sweep(context,
            {context.samples, blocks, grid.second_share(context, panels.end), false, true});
}

void WideBackward::run_sweep(Context& context, const Sweep& sweep) const {
  if (sweep.blocks.size() == 0) return;
  geometry_.for_chunks(sweep.samples, [&](Range samples) {
    Sweep slab = sweep;
    slab.samples = samples;
    for (int64_t first = sweep.panels.begin; first < sweep.panels.end; first += slab_panels_) {
      slab.panels = {first, std::min(first + slab_panels_, sweep.panels.end)};
      run_slab(context, slab);
    }
  });
}

void WideBackward::run_slab(Context& context, const Sweep& slab) const {
  if (geometry_.bf16) pair_gradients(context, slab);
  for (int64_t block = slab.blocks.begin; block < slab.blocks.end; ++block) {
    context.lookahead.clear();
    if (block + 1 < slab.blocks.end) look_ahead(context, block + 1, slab.panels);
    if (slab.input) input_gradient(context, slab, block);
    if (slab.weights) weight_gradient(context, slab, block);
    context.multiply_adds += slab.samples.size() * rows_of(block).size() *
                             outputs_of(slab.panels).size() * (int{slab.input} + int{slab.weights});
  }
}

void WideBackward::pair_gradients(const Context& context, const Sweep& slab) const {
  const WideGeometry& g = geometry_;
  const float* from = gradients(context, slab);
  const int64_t outputs = outputs_of(slab.panels).size();
  for (int64_t row = 0; row < slab.samples.size() && slab.input; ++row) {
    pair_values(g.kernels, from + g.output_rows[row], outputs, 1,
                room(context, kByOutput) + slab_rows_[row]);
  }
  if (!slab.weights) return;
  g.kernels.pair_rows({pairs_of(context, slab.samples.size()), from, g.output_pitch, outputs},
                      room(context, kBySample), slab_pitch_);
}

void WideBackward::look_ahead(Context& context, int64_t block, Range panels) const {
  const Update none;
  const Update& update = context.update != nullptr ? *context.update : none;
  for (const float* array : {context.weights, update.first, update.second}) {
    for (int64_t panel = panels.begin; panel < panels.end && array != nullptr; ++panel) {
      const Range run = geometry_.weights_at(rows_of(block), panel);
      context.lookahead.add(array + run.begin, run.size() * sizeof(float));
    }
  }
}

void WideBackward::input_gradient(Context& context, const Sweep& slab, int64_t block) const {
  const WideGeometry& g = geometry_;
  float* transposed = room(context, kTransposed);
  g.filters.derive_output_panel(context.weights + g.weights, block, slab.panels, transposed);
  Product product{
      .a = gradients(context, slab),
      .a_rows = g.output_rows.data(),
      .a_steps = g.counting.data(),
      .c = g.input->gradient.start(context) + g.patches[0] + slab.samples.begin * g.input_pitch,
      .c_rows = g.input_rows.data(),
      .rows = static_cast<int>(slab.samples.size()),
      .depth = static_cast<int>(outputs_of(slab.panels).size()),
      .accumulate = g.input.adds_gradient || slab.panels.begin > 0,
      .pairs = g.bf16};
  g.set_backward_panel(product, transposed, block);
  if (g.bf16) {
    float* paired = room(context, kPairedWeights);
    g.kernels.pair_rows(
        {pairs_of(context, product.depth), transposed, product.b_stride, product.b_stride}, paired,
        product.b_stride);
    product.a = room(context, kByOutput);
    product.a_rows = slab_rows_.data();
    product.a_steps = evens_.data();
    product.b = paired;
    product.depth = (product.depth + 1) / 2;
  }
  g.multiply(context, product);
}

void WideBackward::weight_gradient(Context& context, const Sweep& slab, int64_t block) const {
  const WideGeometry& g = geometry_;
  const Range rows = rows_of(block);
  Product product{.a = g.inputs(context, slab.samples.begin),
                  .a_rows = &g.steps[rows.begin],
                  .a_steps = g.input_rows.data(),
                  .b_stride = g.bf16 ? slab_pitch_ : g.output_pitch,
                  .c_rows = g.counting.data(),
                  .rows = static_cast<int>(rows.size()),
                  .depth = static_cast<int>(slab.samples.size()),
                  .accumulate = slab.samples.begin > 0,
                  .pairs = g.bf16};
  if (g.bf16) {
    const Range read = g.filters.by_output().columns_of(block);
    float* paired = room(context, kPairedInputs);
    g.kernels.pair_rows(
        {pairs_of(context, product.depth), product.a + read.begin, g.input_pitch, read.size()},
        paired, odd_lines(g.filters.by_output().width));
    product.a = paired - read.begin;
    product.a_steps = block_rows_.data();
    product.depth = (product.depth + 1) / 2;
  }

  const float* b = g.bf16 ? room(context, kBySample) : gradients(context, slab);
  const bool updates = context.update != nullptr && slab.samples.end == context.samples.end;
  for (int64_t panel = slab.panels.begin; panel < slab.panels.end; ++panel) {
    const Range run = g.weights_at(rows, panel);
    product.b = b + (panel - slab.panels.begin) * g.filters.by_input().width;
    product.c =
        updates && !product.accumulate ? room(context, kGradient) : context.gradients + run.begin;
    product.c_scale = g.filters.by_input().columns_of(panel).size();
    g.set_columns(product, {0, product.c_scale});
    g.multiply(context, product);
    if (updates)
      g.kernels.update(*context.update, context.weights, product.c, run.begin, run.size());
  }
}

Range WideBackward::outputs_of(Range panels) const {
  return {geometry_.filters.outputs_of(panels.begin).begin,
          geometry_.filters.outputs_of(panels.end - 1).end};
}

/// RowPairs::firsts for so many rows. It holds until the next call.
std::span<const int32_t> WideBackward::pairs_of(const Context& context, int64_t count) const {
  return pair_steps(std::span(evens_).first(count), 2,
                    reinterpret_cast<int32_t*>(room(context, kRooms)))
      .firsts;
}

const float* WideBackward::gradients(const Context& context, const Sweep& slab) const {
  return geometry_.output.gradient.start(context) + slab.samples.begin * geometry_.output_pitch +
         outputs_of(slab.panels).begin;
}

}  // namespace paceline::cpu
