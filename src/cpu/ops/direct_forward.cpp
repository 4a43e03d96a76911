#include <optional>

#include "cpu/ops/conv_method.h"
#include "cpu/ops/pairs.h"

namespace paceline::cpu {
namespace {

/// Few enough for their patches and products to stay in the L1 cache.
constexpr int64_t kChunkPlaces = 96;
constexpr int64_t kPooledChunkPlaces = 240;

class DirectForward final : public ConvForward {
 public:
  DirectForward(const ConvGeometry& geometry, const OpSetup& setup)
      : geometry_(geometry),
        panels_(geometry.filters.by_input()),
        by_input_(geometry.filters.stored_by_output() ? setup.needs.ask_derived(panels_.size())
                                                      : 0) {
    if (!geometry.bf16) return;
    panels_.rows = pairs_.emplace(geometry.steps, 1).depth();
    paired_weights_ = setup.needs.ask_derived(panels_.size());
    scratch_size_ = geometry.paired_size();
  }

  std::string name() const override { return pairs_ ? kBf16Method : ""; }
  Chunking chunking() const override {
    return {geometry_.cells_per_sample(),
            (pools() ? kPooledChunkPlaces : kChunkPlaces) / geometry_.pool_size};
  }
  int64_t scratch_size() const override { return scratch_size_; }
  bool pools() const override { return geometry_.pool_size == kFusedPool; }

  void derive(Context& context) const override {
    const Filters& filters = geometry_.filters;
    if (filters.stored_by_output()) {
      const int lanes = geometry_.kernels.lanes;
      const Range share = context.share(filters.by_output().columns / lanes);
      filters.derive_by_input(context.weights + geometry_.weights,
                              {share.begin * lanes, share.end * lanes},
                              context.derived_weights + by_input_);
      if (pairs_) context.team->barrier();
    }
    if (pairs_) pair_weights(context);
  }

  void begin(Context& context, Range cells, float* scratch) const override {
    if (pairs_) geometry_.pair_input(context, cells, 1, scratch);
  }

  void multiply(Context& context, const Chunk& chunk, bool relu) const override {
    const ConvGeometry& g = geometry_;
    const float* weights = pairs_ ? context.derived_weights + paired_weights_ : by_input(context);
    Product product{.a = pairs_ ? g.paired_input(chunk.scratch, chunk.cells.begin)
                                : g.input->value.start(context),
                    .a_rows = &g.patches[chunk.cells.begin * g.pool_size],
                    .a_steps = pairs_ ? pairs_->offsets.data() : g.steps.data(),
                    .c = chunk.pixels.base,
                    .c_rows = chunk.pixels.offsets,
                    .rows = static_cast<int>(chunk.cells.size()) * g.pool_size,
                    .depth = static_cast<int>(panels_.rows),
                    .relu = relu,
                    .winners = pools() ? g.winners(context, chunk.cells.begin) : nullptr,
                    .winners_pitch = g.output.layout.pitch,
                    .pairs = g.bf16};
    for (int64_t panel = 0; panel < panels_.count(); ++panel) {
      g.set_forward_panel(product, context, weights + panels_.start_of(panel), panel);
      g.multiply(context, product);
    }
    context.multiply_adds += int64_t{product.rows} * g.depth() * g.outputs;
  }

 private:
  const float* by_input(const Context& context) const {
    return geometry_.filters.stored_by_output() ? context.derived_weights + by_input_
                                                : context.weights + geometry_.weights;
  }

  void pair_weights(const Context& context) const {
    const Range share = context.share(panels_.rows);
    for (int64_t panel = 0; panel < panels_.count(); ++panel) {
      const int64_t width = panels_.columns_of(panel).size();
      const float* rows = by_input(context) + geometry_.filters.by_input().start_of(panel);
      float* paired = context.derived_weights + paired_weights_ + panels_.start_of(panel);
      geometry_.kernels.pair_rows(
          {pairs_->firsts.subspan(share.begin, share.size() + 1), rows, width, width},
          paired + share.begin * width, width);
    }
  }

  const ConvGeometry& geometry_;
  /// The weights as the products read them.
  Panels panels_;
  /// Offsets among the derived weights: for those stored by output, and for bf16.
  int64_t by_input_;
  int64_t paired_weights_ = 0;
  std::optional<StoredPairs> pairs_;
  int64_t scratch_size_ = 0;
};

}  // namespace

std::unique_ptr<ConvForward> make_direct_forward(const ConvGeometry& geometry,
                                                 const OpSetup& setup) {
  return std::make_unique<DirectForward>(geometry, setup);
}

}  // namespace paceline::cpu
