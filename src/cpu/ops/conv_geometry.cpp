#include "cpu/ops/conv_geometry.h"

#include "cpu/ops/pairs.h"

namespace paceline::cpu {
namespace {

std::vector<int32_t> patches_of(const Node& node, const Layout& input, int tile) {
  const Window& window = node.window;
  std::vector<int32_t> patches;
  patches.reserve(tile * node.shape.pixels() * node.pool_size());
  for (int64_t cell = 0; cell < node.shape.pixels(); ++cell) {
    for (int place = 0; place < node.pool_size(); ++place) {
      const int64_t row = cell / node.shape.width * node.pool.height + place / node.pool.width;
      const int64_t column = cell % node.shape.width * node.pool.width + place % node.pool.width;
      patches.push_back(input.offset(row * window.stride.height - window.before.height,
                                     column * window.stride.width - window.before.width));
    }
  }
  const size_t per_sample = patches.size();
  const auto sample_pitch = static_cast<int32_t>(input.sample_pitch());
  while (patches.size() < per_sample * tile) {
    patches.push_back(patches[patches.size() - per_sample] + sample_pitch);
  }
  return patches;
}

/// The offsets in a patch of every `stride`th of each pixel's first `count` lanes.
std::vector<int32_t> steps_of(Extent kernel, const Layout& input, int count, int stride) {
  std::vector<int32_t> steps;
  for (int row = 0; row < kernel.height; ++row) {
    for (int column = 0; column < kernel.width; ++column) {
      const int32_t pixel = input.offset(row, column) - input.offset(0, 0);
      for (int lane = 0; lane < count; lane += stride) steps.push_back(pixel + lane);
    }
  }
  return steps;
}

}  // namespace

ConvGeometry::ConvGeometry(const OpSetup& setup)
    : kernels(setup.kernels),
      input(setup.inputs.front()),
      output(setup.output),
      filters(setup.filter_storage().filters),
      activation(setup.node.activation),
      kernel(setup.node.window.size),
      outputs(setup.node.shape.channels),
      pool_size(setup.node.pool_size()),
      bf16(setup.bf16),
      group(std::clamp<int64_t>(divide_up(kMaxRows, setup.node.shape.pixels()), setup.own_tile,
                                setup.tile)),
      weights(setup.tensor(0)),
      bias(setup.node.layer.bias ? setup.tensor(1) : -1),
      patches(patches_of(setup.node, input->layout, setup.tile)),
      steps(steps_of(kernel, input->layout, input->layout.shape.channels, 1)),
      // A band of Winograd's tiles has at most one for each place of a row.
      counting(
          strided(std::max({depth(), outputs, setup.node.shape.width * pool_size, kMaxRows}), 1)) {
  if (input->needs_gradient) {
    column_steps = steps_of(kernel, input->layout, input->layout.pitch, kernels.lanes);
  }
}

uint8_t* ConvGeometry::winners(const Context& context, int64_t cell) const {
  return reinterpret_cast<uint8_t*>(output.winners.start(context)) + cell * output.layout.pitch;
}

void ConvGeometry::pair_input(const Context& context, Range cells, int64_t distance,
                              float* room) const {
  const Range read{patches[cells.begin * pool_size],
                   patches[cells.end * pool_size - 1] + steps.back() + 1};
  pair_values(kernels, input->value.start(context) + read.begin, read.size(), distance,
              paired_input(room, cells.begin) + read.begin);
}

void ConvGeometry::set_columns(Product& product, Range columns) const {
  product.vectors = static_cast<int>(columns.size()) / kernels.lanes;
  for (int vector = 0; vector < product.vectors; ++vector) {
    product.c_columns[vector] = static_cast<int32_t>(columns.begin) + vector * kernels.lanes;
  }
}

void ConvGeometry::set_forward_panel(Product& product, const Context& context, const float* b,
                                     int64_t panel) const {
  const Range columns = filters.by_input().columns_of(panel);
  set_columns(product, columns);
  product.b = b;
  product.b_stride = columns.size();
  product.bias = bias < 0 ? nullptr : context.weights + bias + columns.begin;
}

void ConvGeometry::set_backward_panel(Product& product, const float* b, int64_t panel) const {
  const Range columns = filters.by_output().columns_of(panel);
  product.vectors = static_cast<int>(columns.size()) / kernels.lanes;
  std::copy_n(&column_steps[columns.begin / kernels.lanes], product.vectors,
              product.c_columns.begin());
  product.b = b;
  product.b_stride = columns.size();
}

ScratchRows::ScratchRows(const ConvGeometry& geometry, int64_t rows)
    : pitch_(geometry.output.layout.pitch < 4 * kLine ? geometry.output.layout.pitch
                                                      : odd_lines(geometry.output.layout.pitch)),
      offsets_(strided(rows, pitch_)) {}

}  // namespace paceline::cpu
