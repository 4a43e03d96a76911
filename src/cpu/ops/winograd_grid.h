#pragma once

#include <cstdint>
#include <vector>

#include "cpu/ops/conv_geometry.h"

namespace paceline::cpu {

/// A conv's places, cut into square tiles. A band of its Chunking is the fewest rows of tiles
/// that are whole rows of cells.
///
/// Transforms take a tile's inputs and the filters to a square of *points*, where the conv is one
/// small matrix product per point, with fewer multiplies than the places would need.
class WinogradGrid {
 public:
  /// A chunk has about `chunk_tiles` tiles.
  WinogradGrid(const ConvGeometry& geometry, const OpSetup& setup, int64_t chunk_tiles);

  const WinogradKernels& transforms() const { return transforms_; }
  const Chunking& chunking() const { return chunking_; }
  int span() const { return transforms_.span(); }
  int point_count() const { return span() * span(); }
  int64_t most_tiles() const { return chunking_.most_bands * band_tiles_; }

  WinogradTiles tiles_of(Range cells) const;

  /// Room for a chunk's tiles with `pitch` channels.
  Points points(float* start, int pitch) const { return {start, stride(pitch), pitch}; }
  int64_t points_size(int pitch) const { return point_count() * stride(pitch); }

 private:
  int64_t stride(int pitch) const { return odd_lines(most_tiles() * pitch); }
  int64_t tile_at(int64_t cell) const;
  void add_tile(const Node& node, const Layout& input, int sample, Extent corner);

  const WinogradKernels& transforms_;
  int pool_size_;
  int64_t band_tiles_;
  int64_t sample_tiles_;
  Chunking chunking_;
  /// See WinogradTiles.
  std::vector<int32_t> edges_;
  std::vector<int32_t> places_;
};

/// A matrix of transformed filters for each point.
class PointMatrices {
 public:
  PointMatrices(Panels panels, int points)
      : panels_(panels), points_(points), stride_(odd_lines(panels.size())) {}

  const Panels& panels() const { return panels_; }
  int64_t stride() const { return stride_; }
  int64_t size() const { return points_ * stride_; }
  int64_t start_of(int point, int64_t panel) const {
    return point * stride_ + panels_.start_of(panel);
  }

  /// Some rows of one panel, of matrices that start at `start`.
  Points block(float* start, int64_t panel, Range rows) const {
    const int64_t width = panels_.columns_of(panel).size();
    return {start + start_of(0, panel) + rows.begin * width, stride_,
            static_cast<int>(rows.size() * width)};
  }

 private:
  Panels panels_;
  int points_;
  int64_t stride_;
};

}  // namespace paceline::cpu
