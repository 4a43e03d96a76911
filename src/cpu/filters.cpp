#include "cpu/filters.h"

namespace paceline::cpu {

Panels Panels::for_products(int64_t rows, int64_t columns, const Kernels& kernels) {
  const int64_t vectors = divide_up(columns, kernels.lanes);
  int64_t width = kernels.panel_vectors;
  // A last panel of a single vector would be held up by its loads.
  if (vectors % width == 1 && vectors % (width - 1) != 1) --width;
  return {rows, vectors * kernels.lanes, width * kernels.lanes};
}

Filters::Filters(const Node& node, const Layout& input, bool stored_by_output,
                 const Kernels& kernels)
    : kernels_(&kernels),
      outputs_(node.shape.channels),
      channels_(input.shape.channels),
      pitch_(input.pitch),
      taps_(int64_t{node.window.size.height} * node.window.size.width),
      stored_by_output_(stored_by_output),
      by_input_(Panels::for_products(taps_ * channels_, outputs_, kernels)),
      by_output_(Panels::for_products(outputs_, taps_ * pitch_, kernels)) {
  // The sparse and narrow products want whole rows.
  if (stored_by_output) by_output_.width = by_output_.columns;
}

Filters::Corner Filters::corner(int64_t channel, int64_t output) const {
  if (stored_by_output_) return {by_output_.index(output, channel), pitch_, by_output_.columns};
  const int64_t width = by_input_.columns_of(output / by_input_.width).size();
  return {by_input_.index(channel, output), channels_ * width, width};
}

template <class Action>
void Filters::for_blocks(Range columns, Range panels, const Action& action) const {
  for (int64_t column = columns.begin; column < columns.end;) {
    const int64_t pixel_end = (column / pitch_ + 1) * pitch_;
    const int64_t end = channels_ == pitch_ ? columns.end : std::min(columns.end, pixel_end);
    const Range rows = rows_of({column, end});
    for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
      const Range outputs = by_input_.columns_of(panel);
      action(Block{by_input_.start_of(panel) + rows.begin * outputs.size(), outputs.size(),
                   outputs.begin, column, static_cast<int>(rows.size()),
                   static_cast<int>(outputs_of(panel).size())});
    }
    column = end;
  }
}

void Filters::derive_output_panel(const float* by_input, int64_t panel, Range input_panels,
                                  float* to) const {
  const Range columns = by_output_.columns_of(panel);
  const int64_t first_output = input_panels.begin * by_input_.width;
  for_blocks(columns, input_panels, [&](const Block& block) {
    kernels_->transpose(
        by_input + block.by_input_start, block.by_input_stride,
        to + (block.output - first_output) * columns.size() + (block.column - columns.begin),
        columns.size(), block.inputs, block.outputs);
  });
}

void Filters::derive_by_input(const float* by_output, Range columns, float* by_input) const {
  for_blocks(columns, {0, by_input_.count()}, [&](const Block& block) {
    kernels_->transpose(by_output + block.output * by_output_.columns + block.column,
                        by_output_.columns, by_input + block.by_input_start, block.by_input_stride,
                        block.outputs, block.inputs);
  });
}

/// Calls `action(canonical index, stored index)` for each weight.
template <class Action>
void Filters::for_weights(const Action& action) const {
  int64_t canonical = 0;
  for (int64_t output = 0; output < outputs_; ++output) {
    const Corner start = corner(0, output);
    const int64_t channel_stride = stored_by_output_ ? 1 : start.row_stride;
    for (int64_t channel = 0; channel < channels_; ++channel) {
      for (int64_t tap = 0; tap < taps_; ++tap) {
        action(canonical++, start.offset + channel * channel_stride + tap * start.tap_stride);
      }
    }
  }
}

void Filters::pack(std::span<const float> canonical, std::span<float> stored) const {
  for_weights([&](int64_t from, int64_t to) { stored[to] = canonical[from]; });
}

void Filters::unpack(std::span<const float> stored, std::span<float> canonical) const {
  for_weights([&](int64_t to, int64_t from) { canonical[to] = stored[from]; });
}

}  // namespace paceline::cpu
