#include "cpu/ops/conv_method.h"

namespace paceline::cpu {
namespace {

/// How much of the input one chunk of cells should span, to stay in the L1 cache.
constexpr int64_t kChunkInputFloats = 5 << 10;

/// The room that SparseLists take in a thread's scratch.
class ListSpace {
 public:
  ListSpace(int64_t count, int64_t capacity)
      : count_(round_up(count, kLine)), capacity_(odd_lines(capacity * kEntry) / kEntry) {}

  int64_t size() const { return count_ * (1 + capacity_ * kEntry); }

  SparseLists empty_lists(float* scratch, int64_t count) const {
    auto* sizes = reinterpret_cast<int32_t*>(scratch);
    std::fill_n(sizes, count, 0);
    return {reinterpret_cast<SparseEntry*>(scratch + count_), sizes, static_cast<int>(count),
            static_cast<int>(capacity_)};
  }

 private:
  static constexpr int64_t kEntry = 2;  // Floats in a SparseEntry.

  int64_t count_;
  int64_t capacity_;
};

/// Only one place of each cell has a gradient for each output, and a ReLU zeroes more. Both
/// gradients are sums over the rest: the weights' from a list for each output, whose entries pick
/// patches, and the input's from a list for each place, whose entries pick filters.
class SparseGradient final : public ConvGradient {
 public:
  explicit SparseGradient(const ConvGeometry& geometry)
      : geometry_(geometry),
        chunk_cells_(std::clamp<int64_t>(
            kChunkInputFloats / (int64_t{geometry.pool_size} * geometry.input->layout.pitch), 32,
            128)),
        by_output_(geometry.outputs, chunk_cells_),
        by_place_(chunk_cells_ * geometry.pool_size, geometry.outputs),
        filter_starts_(strided(geometry.outputs, geometry.filters.by_output().columns)) {}

  const char* name() const override { return "sparse"; }
  Chunking chunking() const override { return {geometry_.cells_per_sample(), chunk_cells_}; }
  int64_t scratch_size() const override { return by_output_.size() + by_place_.size(); }

  void add(Context& context, const Chunk& chunk) const override {
    const ConvGeometry& g = geometry_;
    const SparseLists by_output = by_output_.empty_lists(chunk.scratch, g.outputs);
    const SparseLists by_place =
        by_place_.empty_lists(chunk.scratch + by_output_.size(), chunk.cells.size() * g.pool_size);
    const int64_t work = fill_lists(context, chunk, by_output, by_place) * g.depth();

    const Layout& input = g.input->layout;
    const int64_t run = int64_t{g.kernel.width} * input.pitch;
    const int vectors = static_cast<int>(run / g.kernels.lanes);
    g.kernels.sparse_product({.lists = by_output,
                              .source = g.input->value.start(context),
                              .source_stride = input.row_pitch(),
                              .target = context.own_gradients + g.weights,
                              .targets = filter_starts_.data(),
                              .target_stride = run,
                              .rows = g.kernel.height,
                              .vectors = vectors});
    context.multiply_adds += work;
    if (!g.input->needs_gradient) return;
    g.kernels.sparse_product({.lists = by_place,
                              .source = context.weights + g.weights,
                              .source_stride = run,
                              .target = g.input->gradient.start(context),
                              .targets = &g.patches[chunk.cells.begin * g.pool_size],
                              .target_stride = input.row_pitch(),
                              .rows = g.kernel.height,
                              .vectors = vectors});
    context.multiply_adds += work;
  }

 private:
  /// Returns the number of non-zero gradients.
  int64_t fill_lists(const Context& context, const Chunk& chunk, SparseLists by_output,
                     SparseLists by_place) const {
    const ConvGeometry& g = geometry_;
    const int64_t cells = chunk.cells.size();
    const int64_t pitch = g.output.layout.pitch;
    const int pool_size = g.pool_size;
    const Pixels values = chunk.pixels;
    const uint8_t* winners = g.winners(context, chunk.cells.begin);
    const int32_t* patches = &g.patches[chunk.cells.begin * pool_size];
    int64_t total = 0;
    for (int output = 0; output < by_output.count; ++output) {
      SparseEntry* list = by_output.entries + int64_t{output} * by_output.capacity;
      const int32_t filter = filter_starts_[output];
      int32_t size = 0;
      // A zero is written and then overwritten: a branch here would be unpredictable.
      for (int64_t cell = 0; cell < cells; ++cell) {
        const float value = values[cell][output];
        const int32_t counts = value != 0 ? 1 : 0;
        const int64_t place = cell * pool_size + winners[cell * pitch + output];
        list[size] = {value, patches[place]};
        size += counts;
        const int32_t filled = by_place.sizes[place];
        by_place.entries[place * by_place.capacity + filled] = {value, filter};
        by_place.sizes[place] = filled + counts;
      }
      by_output.sizes[output] = size;
      total += size;
    }
    return total;
  }

  const ConvGeometry& geometry_;
  int64_t chunk_cells_;
  ListSpace by_output_;
  ListSpace by_place_;
  std::vector<int32_t> filter_starts_;
};

}  // namespace

std::unique_ptr<ConvGradient> make_sparse_gradient(const ConvGeometry& geometry) {
  return std::make_unique<SparseGradient>(geometry);
}

}  // namespace paceline::cpu
