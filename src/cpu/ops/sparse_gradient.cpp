#include <bit>

#include "cpu/ops/conv_method.h"

namespace paceline::cpu {
namespace {

/// How much of the input one chunk of cells should span, to stay in the L1 cache.
constexpr int64_t kChunkInputFloats = 4608;

/// Only one place of each cell has a gradient for each output, and a ReLU zeroes more. Both
/// gradients are sums over the rest: the weights' from a list for each output, whose entries pick
/// patches, and the input's from a list for each place, whose entries pick filters.
class SparseGradient final : public ConvGradient {
 public:
  explicit SparseGradient(const ConvGeometry& geometry)
      : geometry_(geometry),
        chunk_cells_(std::clamp<int64_t>(
            kChunkInputFloats / (int64_t{geometry.pool_size} * geometry.input->layout.pitch), 36,
            kMaxMarkedCells)),
        cells_(geometry, chunk_cells_),
        words_(static_cast<int>(divide_up(geometry.outputs, 64))),
        filter_starts_(strided(geometry.outputs, geometry.filters.by_output().columns)),
        zeros_(chunk_cells_ * geometry.pool_size) {
    for (size_t place = 0; place < zeros_.size(); ++place) {
      cell_of_place_.push_back(static_cast<int32_t>(place / geometry.pool_size * cells_.pitch()));
    }
  }

  std::string name() const override { return "sparse"; }
  Chunking chunking() const override { return {geometry_.cells_per_sample(), chunk_cells_}; }
  int64_t scratch_size() const override {
    return cells_.size() + 2 * (geometry_.output.layout.pitch + std::ssize(zeros_) * words_);
  }

  void add(Context& context, const Chunk& chunk) const override {
    const ConvGeometry& g = geometry_;
    const Marks marks = mark(context, chunk);
    add_to_weights(context, chunk, marks);
    if (g.input->needs_gradient) add_to_input(context, chunk, marks);

    int64_t nonzero = 0;
    for (int output = 0; output < g.outputs; ++output) {
      nonzero += std::popcount(marks.by_channel[output]);
    }
    context.multiply_adds += nonzero * g.depth() * (g.input->needs_gradient ? 2 : 1);
  }

 private:
  const int32_t* patches_of(const Chunk& chunk) const {
    return &geometry_.patches[chunk.cells.begin * geometry_.pool_size];
  }

  /// The floats in one row of a filter.
  int64_t run() const { return int64_t{geometry_.kernel.width} * geometry_.input->layout.pitch; }

  Marks mark(const Context& context, const Chunk& chunk) const {
    const ConvGeometry& g = geometry_;
    auto* bits = reinterpret_cast<uint64_t*>(chunk.scratch + cells_.size());
    const Marks marks{.by_channel = bits,
                      .by_place = bits + g.output.layout.pitch,
                      .words = words_,
                      .winning_patches = reinterpret_cast<int32_t*>(chunk.scratch)};
    std::fill_n(marks.by_place, chunk.cells.size() * g.pool_size * words_, 0);
    g.kernels.mark_nonzero(
        {static_cast<int>(chunk.cells.size()), g.outputs}, chunk.pixels,
        {g.pool_size, {nullptr, patches_of(chunk)}, g.winners(context, chunk.cells.begin)}, marks);
    return marks;
  }

  void add_to_weights(const Context& context, const Chunk& chunk, const Marks& marks) const {
    const ConvGeometry& g = geometry_;
    g.kernels.sparse_product({.lists = {.bits = marks.by_channel,
                                        .words = 1,
                                        .count = g.outputs,
                                        .values = chunk.pixels.base,
                                        .value_starts = g.counting.data(),
                                        .offsets = marks.winning_patches,
                                        .offset_starts = g.counting.data(),
                                        .step = cells_.pitch()},
                              .source = g.input->value.start(context),
                              .source_stride = g.input->layout.row_pitch(),
                              .target = context.own_gradients + g.weights,
                              .targets = filter_starts_.data(),
                              .target_stride = run(),
                              .rows = g.kernel.height,
                              .vectors = static_cast<int>(run() / g.kernels.lanes)});
  }

  void add_to_input(const Context& context, const Chunk& chunk, const Marks& marks) const {
    const ConvGeometry& g = geometry_;
    g.kernels.sparse_product({.lists = {.bits = marks.by_place,
                                        .words = words_,
                                        .count = static_cast<int>(chunk.cells.size()) * g.pool_size,
                                        .values = chunk.pixels.base,
                                        .value_starts = cell_of_place_.data(),
                                        .offsets = filter_starts_.data(),
                                        .offset_starts = zeros_.data(),
                                        .step = 1},
                              .source = context.weights + g.weights,
                              .source_stride = run(),
                              .target = g.input->gradient.start(context),
                              .targets = patches_of(chunk),
                              .target_stride = g.input->layout.row_pitch(),
                              .rows = g.kernel.height,
                              .vectors = static_cast<int>(run() / g.kernels.lanes)});
  }

  const ConvGeometry& geometry_;
  int64_t chunk_cells_;
  /// The layout of a chunk's gradients.
  ScratchRows cells_;
  int words_;
  std::vector<int32_t> filter_starts_;
  /// For each place of a chunk: zero, and the offset of its cell's gradients.
  std::vector<int32_t> zeros_;
  std::vector<int32_t> cell_of_place_;
};

}  // namespace

std::unique_ptr<ConvGradient> make_sparse_gradient(const ConvGeometry& geometry) {
  return std::make_unique<SparseGradient>(geometry);
}

}  // namespace paceline::cpu
