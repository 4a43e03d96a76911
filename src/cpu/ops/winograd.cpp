#include <fmt/format.h>

#include <map>
#include <optional>

#include "cpu/ops/conv_method.h"
#include "cpu/ops/winograd_filters.h"

namespace paceline::cpu {
namespace {

/// More tiles in a chunk spread the cost of reading the filters, and of adding to their gradient;
/// fewer keep the points in the L2 cache.
constexpr int64_t kChunkTiles = 48;

/// The part of a method that follows from its grid. Its scratch holds the points of the input,
/// then those of the output.
template <class Pass>
class WinogradMethod : public Pass {
 public:
  WinogradMethod(const ConvGeometry& geometry, const OpSetup& setup)
      : geometry_(geometry), grid_(geometry, setup, kChunkTiles) {}

  std::string name() const override { return fmt::format("winograd {0}x{0}", grid_.span()); }
  Chunking chunking() const override { return grid_.chunking(); }
  int64_t scratch_size() const override {
    return input_size() + grid_.points_size(geometry_.output.layout.pitch);
  }

 protected:
  Points input_points(const Chunk& chunk) const {
    return grid_.points(chunk.scratch, geometry_.input->layout.pitch);
  }
  Points output_points(const Chunk& chunk) const {
    return grid_.points(chunk.scratch + input_size(), geometry_.output.layout.pitch);
  }

  const ConvGeometry& geometry_;
  WinogradGrid grid_;

 private:
  int64_t input_size() const { return grid_.points_size(geometry_.input->layout.pitch); }
};

class WinogradForward final : public WinogradMethod<ConvForward> {
 public:
  WinogradForward(const ConvGeometry& geometry, const OpSetup& setup)
      : WinogradMethod(geometry, setup),
        filters_(geometry, grid_, /*by_output=*/false, setup.needs),
        pools_(setup.node.pool == Extent{2, 2} && grid_.transforms().pooled_output != nullptr) {}

  bool pools() const override { return pools_; }

  void derive(Context& context) const override { filters_.derive(context); }

  void multiply(Context& context, const Chunk& chunk, bool relu) const override {
    const WinogradTiles tiles = grid_.tiles_of(chunk.cells);
    const Points inputs = input_points(chunk);
    const Points outputs = output_points(chunk);
    grid_.transforms().input(tiles, geometry_.input->value.start(context), inputs);
    for (int point = 0; point < grid_.point_count(); point += grid_.span()) {
      filters_.multiply(context, point, tiles.count, inputs, outputs);
    }
    const float* biases = geometry_.biases(context);
    if (!pools_) return grid_.transforms().output(tiles, outputs, biases, relu, chunk.pixels);
    grid_.transforms().pooled_output(tiles, outputs, biases, relu, chunk.pixels,
                                     geometry_.winners(context, chunk.cells.begin));
  }

 private:
  PointFilters filters_;
  bool pools_;
};

/// The forward pass's steps in reverse. The filters' gradient is summed at the points, and
/// transformed back once, at the end of the phase.
class WinogradGradient final : public WinogradMethod<SlicedGradient> {
 public:
  WinogradGradient(const ConvGeometry& geometry, const OpSetup& setup)
      : WinogradMethod(geometry, setup),
        wide_(setup.filter_storage().method == Method::kWide),
        channels_(geometry.input->layout.shape.channels),
        sums_(wide_ ? Panels{kSliceChannels, by_input().width, by_input().width}
                    : Panels{channels_, by_input().columns, by_input().width},
              grid_.point_count()),
        sums_offset_(setup.needs.ask_sums(sums_.size())) {
    const int lanes = geometry.kernels.lanes;
    for (int pitch = lanes; pitch <= (wide_ ? kSliceChannels : 0); pitch += lanes) {
      tile_rows_[pitch] = strided(grid_.most_tiles(), pitch);
    }
    tile_rows_[geometry.input->layout.pitch] =
        strided(grid_.most_tiles(), geometry.input->layout.pitch);
    if (geometry.input->needs_gradient) {
      filters_.emplace(geometry, grid_, /*by_output=*/true, setup.needs);
    }
  }

  void derive(Context& context) const override {
    if (filters_) filters_->derive(context);
  }

  void add(Context& context, const Chunk& chunk) const override {
    const WinogradTiles tiles = grid_.tiles_of(chunk.cells);
    const Points inputs = input_points(chunk);
    const Points outputs = output_points(chunk);
    if (!wide_) grid_.transforms().input(tiles, geometry_.input->value.start(context), inputs);
    grid_.transforms().output_backward(tiles, chunk.pixels, outputs);
    for (int point = 0; point < grid_.point_count(); point += grid_.span()) {
      for (int64_t panel = 0; panel < by_input().count() && !wide_; ++panel) {
        Points columns = outputs;
        columns.base += by_input().columns_of(panel).begin;
        add_to_sums(context, {{0, channels_}, panel}, point, tiles.count, inputs, columns);
      }
      // The inputs' gradients take their place.
      if (filters_) filters_->multiply(context, point, tiles.count, outputs, inputs);
    }
    if (filters_) {
      grid_.transforms().input_backward(tiles, inputs, geometry_.input->gradient.start(context));
    }
  }

  void finish(Context& context) const override {
    for (int64_t panel = 0; panel < by_input().count() && !wide_; ++panel) {
      transform_sums(context, {{0, channels_}, panel}, context.own_gradients);
    }
  }

  void add_to_slice(Context& context, const Chunk& chunk, const Slice& slice) const override {
    const WinogradTiles tiles = grid_.tiles_of(chunk.cells);
    const Range columns = by_input().columns_of(slice.panel);
    const Points inputs = grid_.points(
        chunk.scratch, static_cast<int>(round_up(slice.channels.size(), geometry_.kernels.lanes)));
    const Points outputs =
        grid_.points(output_points(chunk).base, static_cast<int>(columns.size()));
    grid_.transforms().input(tiles, geometry_.input->value.start(context) + slice.channels.begin,
                             inputs);
    grid_.transforms().output_backward(tiles, chunk.pixels.from_channel(columns.begin), outputs);
    for (int point = 0; point < grid_.point_count(); point += grid_.span()) {
      add_to_sums(context, slice, point, tiles.count, inputs, outputs);
    }
  }

  void finish_slice(Context& context, const Slice& slice) const override {
    transform_sums(context, slice, context.gradients);
  }

 private:
  const Panels& by_input() const { return geometry_.filters.by_input(); }

  /// A wide conv has room for one slice at a time.
  Points sums_of(const Context& context, const Slice& slice) const {
    return {context.sums + sums_offset_ + sums_.start_of(0, wide_ ? 0 : slice.panel),
            sums_.stride(),
            static_cast<int>(slice.channels.size() * by_input().columns_of(slice.panel).size())};
  }

  /// At the row of points that starts with `point`. Both operands start at the slice.
  void add_to_sums(Context& context, const Slice& slice, int point, int tiles, Points inputs,
                   Points outputs) const {
    const Points sums = sums_of(context, slice);
    const int64_t width = by_input().columns_of(slice.panel).size();
    Product product{.a = inputs.base + point * inputs.stride,
                    .a_rows = geometry_.counting.data(),
                    .a_steps = tile_rows_.at(inputs.pitch).data(),
                    .b = outputs.base + point * outputs.stride,
                    .b_stride = outputs.pitch,
                    .c = sums.base + point * sums.stride,
                    .c_rows = geometry_.counting.data(),
                    .c_scale = width,
                    .rows = static_cast<int>(slice.channels.size()),
                    .depth = tiles,
                    .accumulate = true,
                    .series = {grid_.span(), inputs.stride, outputs.stride, sums.stride}};
    geometry_.set_columns(product, {0, width});
    geometry_.multiply(context, product);
    context.multiply_adds += int64_t{tiles} * grid_.span() * product.rows *
                             geometry_.filters.outputs_of(slice.panel).size();
  }

  void transform_sums(const Context& context, const Slice& slice, float* gradients) const {
    const Filters::Corner stored =
        geometry_.filters.corner(slice.channels.begin, by_input().columns_of(slice.panel).begin);
    grid_.transforms().filters_backward(
        sums_of(context, slice), gradients + geometry_.weights + stored.offset, stored.tap_stride);
  }

  bool wide_;
  int64_t channels_;
  PointMatrices sums_;
  int64_t sums_offset_;
  /// By the pitch of the input's points: where each tile's start.
  std::map<int, std::vector<int32_t>> tile_rows_;
  std::optional<PointFilters> filters_;
};

}  // namespace

std::unique_ptr<ConvForward> make_winograd_forward(const ConvGeometry& geometry,
                                                   const OpSetup& setup) {
  return std::make_unique<WinogradForward>(geometry, setup);
}

std::unique_ptr<SlicedGradient> make_winograd_gradient(const ConvGeometry& geometry,
                                                       const OpSetup& setup) {
  return std::make_unique<WinogradGradient>(geometry, setup);
}

}  // namespace paceline::cpu
