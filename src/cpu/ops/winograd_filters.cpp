#include "cpu/ops/winograd_filters.h"

namespace paceline::cpu {

PointFilters::PointFilters(const ConvGeometry& geometry, const WinogradGrid& grid, bool by_output,
                           Needs& needs)
    : geometry_(geometry),
      grid_(grid),
      by_output_(by_output),
      channels_(geometry.input->layout.shape.channels),
      by_channel_(Panels::for_products(geometry.outputs, channels_, geometry.kernels)),
      by_filter_(Panels::for_products(channels_, geometry.outputs, geometry.kernels)),
      matrices_(by_output ? by_channel_ : by_filter_, grid.point_count()),
      offset_(needs.ask_derived(matrices_.size())),
      tile_rows_(
          strided(grid.most_tiles(), round_up(matrices_.panels().rows, geometry.kernels.lanes))) {
  needs.ask_scratch(taps() * by_channel_.width * by_filter_.width);
}

void PointFilters::derive(const Context& context) const {
  const Range share = context.share(by_channel_.count() * by_filter_.count());
  for (int64_t block = share.begin; block < share.end; ++block) {
    derive_block(context, block % by_channel_.count(), block / by_channel_.count());
  }
}

void PointFilters::multiply(Context& context, int point, int tiles, Points from, Points to) const {
  const Panels& panels = matrices_.panels();
  Product product{.a = from.base + point * from.stride,
                  .a_rows = tile_rows_.data(),
                  .a_steps = geometry_.counting.data(),
                  .c = to.base + point * to.stride,
                  .c_rows = geometry_.counting.data(),
                  .c_scale = to.pitch,
                  .rows = tiles,
                  .depth = static_cast<int>(panels.rows),
                  .series = {grid_.span(), from.stride, matrices_.stride(), to.stride}};
  for (int64_t panel = 0; panel < panels.count(); ++panel) {
    product.b = context.derived_weights + offset_ + matrices_.start_of(point, panel);
    product.b_stride = panels.columns_of(panel).size();
    geometry_.set_columns(product, panels.columns_of(panel));
    geometry_.multiply(context, product);
  }
  context.multiply_adds += int64_t{tiles} * grid_.span() * channels_ * geometry_.outputs;
}

void PointFilters::derive_block(const Context& context, int64_t channel_panel,
                                int64_t filter_panel) const {
  Range channels = by_channel_.columns_of(channel_panel);
  Range outputs = by_filter_.columns_of(filter_panel);
  channels.end = std::min<int64_t>(channels.end, channels_);
  outputs.end = std::min<int64_t>(outputs.end, geometry_.outputs);
  const Range rows = by_output_ ? outputs : channels;
  const Points points = matrices_.block(context.derived_weights + offset_,
                                        by_output_ ? channel_panel : filter_panel, rows);

  const Filters::Corner stored = geometry_.filters.corner(channels.begin, outputs.begin);
  const float* weights = context.weights + geometry_.weights + stored.offset;
  if (!by_output_ && !geometry_.filters.stored_by_output()) {
    return grid_.transforms().filters(weights, stored.tap_stride, points);
  }
  // Otherwise they are stored in the other order.
  const Range columns = by_output_ ? channels : outputs;
  const int64_t width = points.pitch / rows.size();
  for (int tap = 0; tap < taps(); ++tap) {
    geometry_.kernels.transpose(weights + tap * stored.tap_stride, stored.row_stride,
                                context.scratch + tap * points.pitch, width,
                                static_cast<int>(columns.size()), static_cast<int>(rows.size()));
  }
  grid_.transforms().filters(context.scratch, points.pitch, points);
}

}  // namespace paceline::cpu
