#include "cpu/ops/winograd_grid.h"

namespace paceline::cpu {
namespace {

/// The conv's output that is used, before any pool.
Extent places_of(const Node& node) {
  return {node.shape.height * node.pool.height, node.shape.width * node.pool.width};
}

bool applies(const WinogradKernels& form, const Node& node) {
  return node.window.size == Extent{form.kernel, form.kernel} &&
         node.window.stride == Extent{1, 1} && form.tile % node.pool.height == 0;
}

/// The time of the forward pass as a share of the direct one's, from costs measured in vector
/// multiply-adds.
double relative_cost(const WinogradKernels& form, const Node& node, const Layout& input,
                     int64_t samples, int lanes) {
  constexpr double kProductStart = 5;
  constexpr double kInputTransform = 6;
  constexpr double kOutputTransform = 5;
  constexpr double kFilterTransform = 8;
  constexpr double kFilterRead = 0.15;

  const Extent places = places_of(node);
  const auto tiles =
      static_cast<double>(divide_up(places.height, form.tile) * divide_up(places.width, form.tile));
  const double channels = input.shape.channels;
  const auto input_vectors = static_cast<double>(divide_up(input.pitch, lanes));
  const auto output_vectors = static_cast<double>(divide_up(node.shape.channels, lanes));
  const double per_tile = (channels + kProductStart + kOutputTransform) * output_vectors +
                          kInputTransform * input_vectors;
  const double per_filter = kFilterTransform / static_cast<double>(samples) + kFilterRead;
  const double winograd =
      form.span() * form.span() * (tiles * per_tile + per_filter * channels * output_vectors);
  const double direct =
      output_vectors * channels * places.height * places.width * form.kernel * form.kernel;
  return winograd / direct;
}

}  // namespace

const WinogradKernels* choose_winograd(const Node& node, const Layout& input, int64_t samples,
                                       const Kernels& kernels, const Tuning& tuning) {
  // The transforms work on vectors of channels, of which a first layer has too few.
  if (node.layer.type != LayerType::kConv || input.shape.channels <= kMaxTightChannels) {
    return nullptr;
  }
  const WinogradKernels* best = nullptr;
  double least = tuning.winograd_cost;
  for (const WinogradKernels& form : kernels.winograd) {
    if (!applies(form, node)) continue;
    const double cost = relative_cost(form, node, input, samples, kernels.lanes);
    if (cost < least) {
      least = cost;
      best = &form;
    }
  }
  return best;
}

WinogradGrid::WinogradGrid(const ConvGeometry& geometry, const OpSetup& setup, int64_t chunk_tiles)
    : transforms_(*setup.winograd),
      pool_size_(geometry.pool_size),
      tiles_across_(divide_up(places_of(setup.node).width, transforms_.tile)),
      chunking_{geometry.cells_per_sample(), std::max<int64_t>(1, chunk_tiles / tiles_across_),
                int64_t{setup.node.shape.width} * (transforms_.tile / setup.node.pool.height)} {
  const Extent places = places_of(setup.node);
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
  const Extent places = places_of(node);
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

WinogradTiles WinogradGrid::tiles_of(Range cells) const {
  const int64_t first = chunking_.band_at(cells.begin) * tiles_across_;
  return {.edges = &edges_[first * 2 * transforms_.span()],
          .places = &places_[first * transforms_.tile * transforms_.tile],
          .first_place = static_cast<int>(cells.begin) * pool_size_,
          .count = static_cast<int>(chunking_.band_at(cells.end) * tiles_across_ - first)};
}

}  // namespace paceline::cpu
