#include "cpu/filters.h"

namespace paceline::cpu {
namespace {

/// The widest panel that leaves no single vector over, since a product of one vector is held up by
/// its loads.
int64_t panel_width(int64_t columns, const Kernels& kernels) {
  const int64_t vectors = divide_up(columns, kernels.lanes);
  int64_t width = kernels.panel_vectors;
  if (vectors % width == 1 && vectors % (width - 1) != 1) --width;
  return width * kernels.lanes;
}

}  // namespace

Filters::Filters(const Node& node, const Layout& input, bool stored_by_output,
                 const Kernels& kernels)
    : kernels_(&kernels),
      outputs_(node.shape.channels),
      channels_(input.shape.channels),
      pitch_(input.pitch),
      taps_(int64_t{node.window.size.height} * node.window.size.width),
      stored_by_output_(stored_by_output) {
  const int64_t columns = taps_ * pitch_;
  by_input_ = {taps_ * channels_, round_up(outputs_, kernels.lanes),
               panel_width(outputs_, kernels)};
  // The sparse product wants whole rows. Rows come in fours so that they transpose in blocks.
  by_output_ = {round_up(outputs_, 4), columns,
                stored_by_output ? columns : panel_width(columns, kernels)};
}

template <class Action>
void Filters::for_blocks(Range columns, const Action& action) const {
  for (int64_t column = columns.begin; column < columns.end;) {
    const int64_t pixel_end = (column / pitch_ + 1) * pitch_;
    const int64_t end = channels_ == pitch_ ? columns.end : std::min(columns.end, pixel_end);
    const Range rows = rows_of({column, end});
    for (int64_t panel = 0; panel < by_input_.count(); ++panel) {
      const Range outputs = by_input_.columns_of(panel);
      action(Block{by_input_.start_of(panel) + rows.begin * outputs.size(), outputs.size(),
                   outputs.begin, column, static_cast<int>(rows.size()),
                   static_cast<int>(std::min(outputs.end, by_output_.rows) - outputs.begin)});
    }
    column = end;
  }
}

void Filters::derive_output_panel(const float* by_input, int64_t panel, float* to) const {
  const Range columns = by_output_.columns_of(panel);
  for_blocks(columns, [&](const Block& block) {
    kernels_->transpose(by_input + block.by_input_start, block.by_input_stride,
                        to + block.output * columns.size() + (block.column - columns.begin),
                        columns.size(), block.inputs, block.outputs);
  });
}

void Filters::derive_by_input(const float* by_output, Range columns, float* by_input) const {
  for_blocks(columns, [&](const Block& block) {
    kernels_->transpose(by_output + block.output * by_output_.columns + block.column,
                        by_output_.columns, by_input + block.by_input_start, block.by_input_stride,
                        block.outputs, block.inputs);
  });
}

/// Calls `action(canonical index, stored index)` for each weight.
template <class Action>
void Filters::for_weights(const Action& action) const {
  const Panels& panels = stored();
  int64_t canonical = 0;
  for (int64_t output = 0; output < outputs_; ++output) {
    const int64_t start = stored_by_output_ ? panels.index(output, 0) : panels.index(0, output);
    const int64_t channel_stride = stored_by_output_ ? 1 : panels.index(1, output) - start;
    const int64_t tap_stride = stored_by_output_ ? pitch_ : channels_ * channel_stride;
    for (int64_t channel = 0; channel < channels_; ++channel) {
      for (int64_t tap = 0; tap < taps_; ++tap) {
        action(canonical++, start + channel * channel_stride + tap * tap_stride);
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
