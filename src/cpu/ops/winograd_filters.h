#pragma once

#include "cpu/ops/winograd_grid.h"

namespace paceline::cpu {

/// What both passes of Winograd's algorithm do: transform the filters, and multiply points by them.
class PointFilters {
 public:
  /// With `by_output`, a row for each output and a column for each input channel; otherwise the
  /// other way round.
  PointFilters(const ConvGeometry& geometry, const WinogradGrid& grid, bool by_output,
               Needs& needs);

  /// Threads share blocks that are one panel in either order.
  void derive(const Context& context) const;

  /// to = from * filters, at the row of points that starts with `point`.
  void multiply(Context& context, int point, int tiles, Points from, Points to) const;

 private:
  int taps() const { return geometry_.kernel.height * geometry_.kernel.width; }
  void derive_block(const Context& context, int64_t channel_panel, int64_t filter_panel) const;

  const ConvGeometry& geometry_;
  const WinogradGrid& grid_;
  bool by_output_;
  int channels_;
  /// Panels of input channels, and of outputs.
  Panels by_channel_;
  Panels by_filter_;
  PointMatrices matrices_;
  int64_t offset_;
  std::vector<int32_t> tile_rows_;
};

}  // namespace paceline::cpu
