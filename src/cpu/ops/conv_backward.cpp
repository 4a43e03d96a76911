#include "cpu/ops/conv_backward.h"

namespace paceline::cpu {
namespace {

int64_t overlap_of(const Node& node, const Chunking& stripes) {
  if (stripes.bands_per_sample() == 1) return 0;
  const int64_t rows = stripes.cells_per_band / node.shape.width * node.pool.height;
  return divide_up((node.window.size.height - 1) / node.window.stride.height, rows);
}

/// Calls `action(start, count)` for each run of the slice's weights in the flat arrays.
template <class Action>
void for_runs(const ConvGeometry& g, const Slice& slice, const Action& action) {
  const Filters::Corner corner =
      g.filters.corner(slice.channels.begin, g.filters.outputs_of(slice.panel).begin);
  for (int tap = 0; tap < g.kernel.height * g.kernel.width; ++tap) {
    action(g.weights + corner.offset + tap * corner.tap_stride,
           slice.channels.size() * corner.row_stride);
  }
}

}  // namespace

ConvBackward::ConvBackward(const OpSetup& setup, const ConvGeometry& geometry)
    : geometry_(geometry),
      method_(make_method(setup)),
      chunking_(method_->chunking()),
      stripes_(chunking_.in_rows(setup.node.shape.width)),
      overlap_(overlap_of(setup.node, stripes_)),
      tile_(setup.tile),
      cells_(geometry, chunking_.most_cells()),
      places_(geometry, sliced_ != nullptr && geometry.pool_size > 1
                            ? chunking_.most_cells() * geometry.pool_size
                            : 0) {
  setup.needs.ask_scratch(cells_.size() + places_.size() + method_->scratch_size());
}

std::unique_ptr<ConvGradient> ConvBackward::make_method(const OpSetup& setup) {
  const Method method = setup.filter_storage().method;
  if (method == Method::kNarrow) return make_narrow_gradient(geometry_);
  if (method == Method::kSparse) return make_sparse_gradient(geometry_);
  if (method == Method::kWinner) return make_winner_gradient(geometry_);
  std::unique_ptr<SlicedGradient> sliced = setup.winograd != nullptr
                                               ? make_winograd_gradient(geometry_, setup)
                                               : make_dense_gradient(geometry_, setup);
  sliced_ = sliced.get();
  return sliced;
}

template <class Action>
void ConvBackward::for_chunks(Context& context, Range cells, const Action& action) const {
  geometry_.for_groups(cells, [&](Range group) {
    method_->begin(context, group, method_scratch(context));
    chunking_.for_chunks(group, action);
  });
}

void ConvBackward::run(Context& context) const {
  geometry_.input.scatter(context, context.samples.size() * stripes_.bands_per_sample(), overlap_,
                          [&](Range stripes) { run_cells(context, stripes_.cells_of(stripes)); });
}

void ConvBackward::run_cells(Context& context, Range cells) const {
  const ConvGeometry& g = geometry_;
  for_chunks(context, cells, [&](Range part) {
    const Chunk chunk = chunk_of(context, part, {0, g.outputs}, g.bias_gradient(context));
    if (g.input->needs_gradient) {
      // Each sample as the chunks reach it, so that the zeros are still in the cache.
      g.input.prepare_to_add(context, {divide_up(part.begin, g.cells_per_sample()),
                                       divide_up(part.end, g.cells_per_sample())});
    }
    method_->add(context, chunk);
  });
}

// Threads take equal runs of (vector of channels, panel), so that each has some of every panel as
// long as there are enough channels.
void ConvBackward::run_slices(Context& context) const {
  const int lanes = geometry_.kernels.lanes;
  const int64_t channels = geometry_.input->layout.shape.channels;
  const int64_t panels = geometry_.filters.by_input().count();
  const Range units = context.share(divide_up(channels, lanes) * panels);
  for (int64_t panel = 0; panel < panels; ++panel) {
    const Range vectors{divide_up(units.begin - panel, panels),
                        divide_up(units.end - panel, panels)};
    const int64_t slices = divide_up(vectors.size() * lanes, kSliceChannels);
    for (int64_t number = 0; number < slices; ++number) {
      const Range own = share_of(vectors, number, slices);
      run_slice(context, {{own.begin * lanes, std::min(own.end * lanes, channels)}, panel});
    }
  }
}

void ConvBackward::run_slice(Context& context, const Slice& slice) const {
  const ConvGeometry& g = geometry_;
  for_runs(g, slice,
           [&](int64_t start, int64_t count) { std::fill_n(context.gradients + start, count, 0); });
  const int64_t samples = std::ssize(context.batch->rows);
  const int64_t tiles = divide_up(samples, tile_);
  for (int64_t tile = 0; tile < tiles; ++tile) {
    context.samples = share_of(samples, tile, tiles);
    for_chunks(context, {0, context.samples.size() * g.cells_per_sample()}, [&](Range part) {
      sliced_->add_to_slice(
          context, chunk_of(context, part, g.filters.outputs_of(slice.panel), nullptr), slice);
    });
  }
  sliced_->finish_slice(context, slice);
  if (context.update == nullptr) return;
  for_runs(g, slice, [&](int64_t start, int64_t count) {
    g.kernels.update(*context.update, context.weights, context.gradients + start, start, count);
  });
}

Chunk ConvBackward::chunk_of(const Context& context, Range cells, Range columns,
                             float* bias_gradient) const {
  const ConvGeometry& g = geometry_;
  const Area area{static_cast<int>(cells.size()), static_cast<int>(columns.size())};
  const auto part = [&](Pixels all) { return all.from(cells.begin).from_channel(columns.begin); };
  const Pixels before = cells_.at(context.scratch);
  g.kernels.activate_backward(area, g.activation, part(g.output.all_values(context)),
                              part(g.output.all_gradients(context)),
                              {before.from_channel(columns.begin)}, bias_gradient);
  if (places_.size() == 0) return {cells, before, method_scratch(context)};

  const Pixels places = places_.at(context.scratch + cells_.size());
  g.kernels.unpool_runs(area, before.from_channel(columns.begin),
                        {g.pool_size, places.from_channel(columns.begin),
                         g.winners(context, cells.begin) + columns.begin},
                        g.output.layout.pitch);
  return {cells, places, method_scratch(context)};
}

}  // namespace paceline::cpu
