#include <optional>

#include "cpu/ops/conv_method.h"
#include "cpu/ops/pairs.h"

namespace paceline::cpu {
namespace {

/// Enough places to hide the reading and writing of the weights' gradient, and few enough for a
/// panel of their own gradients to stay in the L1 cache.
constexpr int64_t kChunkPlaces = 128;

using Order = std::array<int32_t, kChunkPlaces>;

/// Neighbouring places add to the same inputs, and in one tile would wait for each other's stores.
Order spread(std::span<const int32_t> places) {
  constexpr size_t kApart = 5;
  Order order;
  size_t count = 0;
  for (size_t first = 0; first < kApart; ++first) {
    for (size_t place = first; place < places.size(); place += kApart)
      order[count++] = places[place];
  }
  return order;
}

/// In bf16, its scratch holds the paired gradients of a chunk, their PairedSteps, then the paired
/// input.
class DenseGradient final : public SlicedGradient {
 public:
  DenseGradient(const ConvGeometry& geometry, const OpSetup& setup)
      : geometry_(geometry),
        wide_(setup.filter_storage().method == Method::kWide),
        places_(geometry, kChunkPlaces),
        by_output_(geometry.filters.by_output()),
        place_distance_(geometry.patches.size() > 1 ? geometry.patches[1] - geometry.patches[0]
                                                    : 0) {
    if (geometry.bf16) {
      setup.needs.ask_scratch(by_output_.width * by_output_.rows);
      by_output_.rows =
          outputs_.emplace(std::span(geometry.counting).first(geometry.outputs), 1).depth();
      scratch_size_ = input_offset() + geometry.paired_size();
    }
    if (geometry.input->needs_gradient) derived_ = setup.needs.ask_derived(by_output_.size());
  }

  std::string name() const override { return geometry_.bf16 ? kBf16Method : ""; }
  Chunking chunking() const override {
    return {geometry_.cells_per_sample(), kChunkPlaces / geometry_.pool_size};
  }
  int64_t scratch_size() const override { return scratch_size_; }

  void derive(Context& context) const override {
    const ConvGeometry& g = geometry_;
    if (!g.input->needs_gradient) return;
    const Range share = context.share(by_output_.count());
    for (int64_t panel = share.begin; panel < share.end; ++panel) {
      float* derived = context.derived_weights + derived_ + by_output_.start_of(panel);
      g.filters.derive_output_panel(context.weights + g.weights, panel,
                                    {0, g.filters.by_input().count()},
                                    g.bf16 ? context.scratch : derived);
      const int64_t width = by_output_.columns_of(panel).size();
      if (g.bf16)
        g.kernels.pair_rows({outputs_->firsts, context.scratch, width, width}, derived, width);
    }
  }

  void begin(Context& context, Range cells, float* scratch) const override {
    if (geometry_.bf16)
      geometry_.pair_input(context, cells, place_distance_, scratch + input_offset());
  }

  void add(Context& context, const Chunk& chunk) const override {
    const ConvGeometry& g = geometry_;
    for (int64_t panel = 0; panel < g.filters.by_input().count() && !wide_; ++panel) {
      Product product = weights_product(context, chunk, panel, context.own_gradients);
      add_to_rows(context, chunk, product, panel, {0, g.depth()});
    }
    if (g.input->needs_gradient) add_to_input(context, chunk);
  }

  void add_to_slice(Context& context, const Chunk& chunk, const Slice& slice) const override {
    Product product = weights_product(context, chunk, slice.panel, context.gradients);
    const int channels = geometry_.input->layout.shape.channels;
    for (int64_t tap = 0; tap < geometry_.depth(); tap += channels) {
      add_to_rows(context, chunk, product, slice.panel,
                  {tap + slice.channels.begin, tap + slice.channels.end});
    }
  }

 private:
  int64_t steps_offset() const { return places_.size() + kLine; }
  int64_t input_offset() const {
    return round_up(steps_offset() + PairedSteps::room_for(kChunkPlaces), kLine);
  }

  std::span<const int32_t> patches_of(const Chunk& chunk) const {
    return std::span(geometry_.patches)
        .subspan(chunk.cells.begin * geometry_.pool_size, chunk.cells.size() * geometry_.pool_size);
  }

  /// All but its rows.
  Product weights_product(const Context& context, const Chunk& chunk, int64_t panel,
                          float* gradients) const {
    const ConvGeometry& g = geometry_;
    const Range columns = g.filters.by_input().columns_of(panel);
    const std::span<const int32_t> patches = patches_of(chunk);
    Product product{.a = g.input->value.start(context),
                    .a_steps = patches.data(),
                    .b = chunk.pixels.base + columns.begin,
                    .b_stride = places_.pitch(),
                    .c = gradients + g.weights + g.filters.by_input().start_of(panel),
                    .c_scale = columns.size(),
                    .depth = static_cast<int>(patches.size()),
                    .accumulate = true,
                    .pairs = g.bf16};
    g.set_columns(product, {0, columns.size()});
    if (!g.bf16) return product;

    const PairedSteps steps = pair_steps(
        patches, place_distance_, reinterpret_cast<int32_t*>(chunk.scratch + steps_offset()));
    g.kernels.pair_rows({steps.firsts, product.b, product.b_stride, columns.size()}, chunk.scratch,
                        columns.size());
    product.a = g.paired_input(chunk.scratch + input_offset(), chunk.cells.begin);
    product.a_steps = steps.offsets.data();
    product.depth = steps.depth();
    product.b = chunk.scratch;
    product.b_stride = columns.size();
    return product;
  }

  void add_to_rows(Context& context, const Chunk& chunk, Product& product, int64_t panel,
                   Range rows) const {
    const ConvGeometry& g = geometry_;
    product.a_rows = &g.steps[rows.begin];
    product.c_rows = &g.counting[rows.begin];
    product.rows = static_cast<int>(rows.size());
    g.multiply(context, product);
    context.multiply_adds +=
        std::ssize(patches_of(chunk)) * rows.size() * g.filters.outputs_of(panel).size();
  }

  /// Each place adds to its own patch. That serves any stride, and multiplies no padding.
  void add_to_input(Context& context, const Chunk& chunk) const {
    const ConvGeometry& g = geometry_;
    const std::span<const int32_t> patches = patches_of(chunk);
    if (g.bf16) {
      pair_values(g.kernels, chunk.pixels.base,
                  chunk.pixels.offsets[patches.size() - 1] + g.outputs, 1, chunk.scratch);
    }
    const Order sources = spread(std::span(chunk.pixels.offsets, patches.size()));
    const Order targets = spread(patches);
    Product product{.a = g.bf16 ? chunk.scratch : chunk.pixels.base,
                    .a_rows = sources.data(),
                    .a_steps = g.bf16 ? outputs_->offsets.data() : g.counting.data(),
                    .c = g.input->gradient.start(context),
                    .c_rows = targets.data(),
                    .rows = static_cast<int>(patches.size()),
                    .depth = static_cast<int>(by_output_.rows),
                    .accumulate = true,
                    .pairs = g.bf16};
    for (int64_t panel = 0; panel < by_output_.count(); ++panel) {
      g.set_backward_panel(product, context.derived_weights + derived_ + by_output_.start_of(panel),
                           panel);
      g.multiply(context, product);
    }
    context.multiply_adds += std::ssize(patches) * g.depth() * g.outputs;
  }

  const ConvGeometry& geometry_;
  bool wide_;
  /// The layout of a chunk's gradients.
  ScratchRows places_;
  /// The derived weights as the products read them, and their offset.
  Panels by_output_;
  int64_t derived_ = 0;
  /// For bf16: from a patch to the next, and the pairs of outputs.
  int64_t place_distance_;
  std::optional<StoredPairs> outputs_;
  int64_t scratch_size_ = 0;
};

}  // namespace

std::unique_ptr<SlicedGradient> make_dense_gradient(const ConvGeometry& geometry,
                                                    const OpSetup& setup) {
  return std::make_unique<DenseGradient>(geometry, setup);
}

}  // namespace paceline::cpu
