// The weight gradient of a first conv under a pool of four places. Its patches are too short to
// fill vectors, so lanes are output channels, and each picks its own winner's pixel by a shuffle.

namespace paceline::cpu::HWY_NAMESPACE {

/// Puts beside each input value the three that the other places of a window see in its stead.
HWY_INLINE void interleave_places(const float* input, const int32_t* patches, int count,
                                  float* quads) {
  const float* second = input + (patches[1] - patches[0]);
  const float* third = input + (patches[2] - patches[0]);
  const float* fourth = input + (patches[3] - patches[0]);
  for (int i = 0; i < count; i += kLanes) {
    hn::StoreInterleaved4(load(input + i), load(second + i), load(third + i), load(fourth + i),
                          Floats(), quads + 4 * i);
  }
}

/// For each winner, the indices of its four bytes within a quad.
HWY_INLINE void make_selectors(const uint8_t* winners, int count, float* selectors) {
  for (int i = 0; i < count; i += kLanes) {
    const IntVector bytes =
        load_bytes(winners + i) * hn::Set(Ints(), 0x04040404) + hn::Set(Ints(), 0x03020100);
    store(hn::BitCast(Floats(), bytes), selectors + i);
  }
}

struct WinnerBlock {
  const float* quads;
  const float* selectors;
  int first_step;
  int channel;
  float* target;
  int target_stride;
};

template <int kSteps, int kVectors>
HWY_NOINLINE void winner_block(const WinnerProduct p, const WinnerBlock block) {
  const int pitch = whole_vectors(p.cells.channels);
  Vector sums[kSteps][kVectors];
  const float* quads[kSteps];
  PACELINE_UNROLL for (int s = 0; s < kSteps; ++s) {
    quads[s] = pinned(block.quads + 4 * p.steps[block.first_step + s]);
    PACELINE_UNROLL for (int v = 0; v < kVectors; ++v) sums[s][v] = zero();
  }
  const float* selector = block.selectors + block.channel;
  for (int cell = 0; cell < p.cells.pixels; ++cell, selector += pitch) {
    const int64_t patch = 4 * int64_t{p.patches[4 * cell] - p.patches[0]};
    const float* gradient = p.cell_gradients[cell] + block.channel;
    PACELINE_UNROLL for (int s = 0; s < kSteps; ++s) {
      const IntVector quad = hn::BitCast(Ints(), hn::LoadDup128(Floats(), quads[s] + patch));
      PACELINE_UNROLL for (int v = 0; v < kVectors; ++v) {
        const IntVector picked =
            hn::TableLookupBytes(quad, hn::BitCast(Ints(), load(selector + v * kLanes)));
        sums[s][v] =
            hn::MulAdd(hn::BitCast(Floats(), picked), load(gradient + v * kLanes), sums[s][v]);
      }
    }
  }
  PACELINE_UNROLL for (int s = 0; s < kSteps; ++s) {
    PACELINE_UNROLL for (int v = 0; v < kVectors; ++v) {
      add_to(sums[s][v], block.target + (block.first_step + s) * block.target_stride + v * kLanes);
    }
  }
}

inline void winner_product(const WinnerProduct& p) {
  constexpr int kSums = 10;
  const int pitch = whole_vectors(p.cells.channels);
  float* selectors = p.scratch;
  float* quads = selectors + p.cells.pixels * pitch;
  const int span = p.patches[4 * (p.cells.pixels - 1)] - p.patches[0] + p.steps[p.depth - 1] + 1;
  make_selectors(p.winners, p.cells.pixels * pitch, selectors);
  interleave_places(p.input + p.patches[0], p.patches, span, quads);

  for (int panel = 0; panel < pitch; panel += p.panel_width) {
    const int width = std::min(p.panel_width, pitch - panel);
    for_even_pieces(width / kLanes, 2, [&](int vector, int vectors) HWY_ATTR {
      float* target = p.weight_gradient + int64_t{panel} * p.depth + vector * kLanes;
      with_constant<2>(vectors, [&](auto columns) HWY_ATTR {
        constexpr int kVectors = decltype(columns)::value;
        for_even_pieces(p.depth, kSums / kVectors, [&](int step, int steps) HWY_ATTR {
          with_constant<kSums / kVectors>(steps, [&](auto rows) HWY_ATTR {
            winner_block<decltype(rows)::value, kVectors>(
                p, {quads, selectors, step, panel + vector * kLanes, target, width});
          });
        });
      });
    });
  }
}

}  // namespace paceline::cpu::HWY_NAMESPACE
