#include "cpu/ops/conv_method.h"

namespace paceline::cpu {
namespace {

constexpr int64_t kChunkCells = 128;
constexpr int64_t kPlaces = 4;

/// See WinnerProduct. It serves only first layers, so the input needs no gradient.
class WinnerGradient final : public ConvGradient {
 public:
  explicit WinnerGradient(const ConvGeometry& geometry) : geometry_(geometry) {}

  std::string name() const override { return "winners"; }
  Chunking chunking() const override { return {geometry_.cells_per_sample(), kChunkCells}; }

  int64_t scratch_size() const override {
    const std::vector<int32_t>& patches = geometry_.patches;
    int64_t span = 0;
    for (size_t first = 0; first < patches.size(); first += kPlaces) {
      const size_t last = std::min(first + kChunkCells * kPlaces, patches.size()) - kPlaces;
      span = std::max<int64_t>(span, patches[last] - patches[first]);
    }
    return kChunkCells * geometry_.output.layout.pitch +
           kPlaces * (span + geometry_.steps.back() + geometry_.kernels.lanes);
  }

  void add(Context& context, const Chunk& chunk) const override {
    const ConvGeometry& g = geometry_;
    const Range cells = chunk.cells;
    g.kernels.winner_product({.input = g.input->value.start(context),
                              .patches = &g.patches[cells.begin * kPlaces],
                              .steps = g.steps.data(),
                              .depth = g.depth(),
                              .cells = {static_cast<int>(cells.size()), g.outputs},
                              .cell_gradients = chunk.pixels,
                              .winners = g.winners(context, cells.begin),
                              .weight_gradient = context.own_gradients + g.weights,
                              .panel_width = static_cast<int>(g.filters.by_input().width),
                              .scratch = chunk.scratch});
    context.multiply_adds += cells.size() * g.depth() * g.outputs;
  }

 private:
  const ConvGeometry& geometry_;
};

}  // namespace

std::unique_ptr<ConvGradient> make_winner_gradient(const ConvGeometry& geometry) {
  return std::make_unique<WinnerGradient>(geometry);
}

}  // namespace paceline::cpu
