#include "cpu/ops/winograd_grid.h"

#include <numeric>

namespace paceline::cpu {
namespace {

/// The rows of places in a band.
int band_rows(const OpSetup& setup) {
  return std::lcm(setup.winograd->tile, setup.node.pool.height);
}

int64_t tiles_in(const OpSetup& setup, int rows) {
  const int tile = setup.winograd->tile;
  return divide_up(rows, tile) * divide_up(setup.node.places().width, tile);
}

}  // namespace

WinogradGrid::WinogradGrid(const ConvGeometry& geometry, const OpSetup& setup, int64_t chunk_tiles)
    : transforms_(*setup.winograd),
      pool_size_(geometry.pool_size),
      band_tiles_(tiles_in(setup, band_rows(setup))),
      sample_tiles_(tiles_in(setup, setup.node.places().height)),
      chunking_{geometry.cells_per_sample(), std::max<int64_t>(1, chunk_tiles / band_tiles_),
                int64_t{setup.node.shape.width} * (band_rows(setup) / setup.node.pool.height)} {
  const Extent places = setup.node.places();
  for (int sample = 0; sample < setup.tile; ++sample) {
    for (int row = 0; row < places.height; row += transforms_.tile) {
      for (int column = 0; column < places.width; column += transforms_.tile) {
        add_tile(setup.node, geometry.input->layout, sample, {row, column});
      }
    }
  }
}

void WinogradGrid::add_tile(const Node& node, const Layout& input, int sample, Extent corner) {
  // A tile that sticks out repeats the last input. Only places that are left out depend on that.
  const Extent places = node.places();
  const int reach = transforms_.kernel - 2;
  const int64_t start = sample * input.sample_pitch() +
                        input.offset(-node.window.before.height, -node.window.before.width);
  for (int row = corner.height; row < corner.height + transforms_.span(); ++row) {
    edges_.push_back(
        static_cast<int32_t>(start + std::min(row, places.height + reach) * input.row_pitch()));
  }
  for (int column = corner.width; column < corner.width + transforms_.span(); ++column) {
    edges_.push_back(std::min(column, places.width + reach) * input.pitch);
  }

  const Extent pool = node.pool;
  for (int row = corner.height; row < corner.height + transforms_.tile; ++row) {
    for (int column = corner.width; column < corner.width + transforms_.tile; ++column) {
      const int cell =
          (sample * node.shape.height + row / pool.height) * node.shape.width + column / pool.width;
      const int place = cell * pool_size_ + row % pool.height * pool.width + column % pool.width;
      places_.push_back(row < places.height && column < places.width ? place : -1);
    }
  }
}

int64_t WinogradGrid::tile_at(int64_t cell) const {
  return cell / chunking_.cells_per_sample * sample_tiles_ +
         cell % chunking_.cells_per_sample / chunking_.cells_per_band * band_tiles_;
}

WinogradTiles WinogradGrid::tiles_of(Range cells) const {
  const int64_t first = tile_at(cells.begin);
  return {.edges = &edges_[first * 2 * transforms_.span()],
          .places = &places_[first * transforms_.tile * transforms_.tile],
          .first_place = static_cast<int>(cells.begin) * pool_size_,
          .count = static_cast<int>(tile_at(cells.end) - first)};
}

}  // namespace paceline::cpu
