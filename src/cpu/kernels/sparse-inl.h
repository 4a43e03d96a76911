// Products over non-zero gradients only.

namespace paceline::cpu::HWY_NAMESPACE {

/// The source is an operand in memory, so all registers but the value's can hold sums.
constexpr int kSparseSums = std::min(kRegisters - 1, 24);
constexpr int kSparseRows = 3;

template <int kRows, int kVectors>
HWY_NOINLINE void sparse_block(const SparseProduct p, const float* source, float* target) {
  for (int list = 0; list < p.lists.count; ++list) {
    const SparseEntry* entry = p.lists.entries + list * p.lists.capacity;
    const SparseEntry* end = entry + p.lists.sizes[list];
    if (entry == end) continue;
    float* to = target + p.targets[list];
    Vector sums[kRows][kVectors];
    PACELINE_UNROLL for (int r = 0; r < kRows; ++r) {
      PACELINE_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] = zero();
    }
    for (; entry != end; ++entry) {
      const Vector value = splat(entry->value);
      PACELINE_UNROLL for (int r = 0; r < kRows; ++r) {
        const float* from = source + entry->offset + r * p.source_stride;
        PACELINE_UNROLL for (int v = 0; v < kVectors; ++v) {
          sums[r][v] = hn::MulAdd(value, load(from + v * kLanes), sums[r][v]);
        }
      }
    }
    PACELINE_UNROLL for (int r = 0; r < kRows; ++r) {
      PACELINE_UNROLL for (int v = 0; v < kVectors; ++v) {
        add_to(sums[r][v], to + r * p.target_stride + v * kLanes);
      }
    }
  }
}

// One block at a time over all lists, so that its part of the source stays in the L1 cache.
inline void sparse_product(const SparseProduct& p) {
  const int most_rows = std::clamp(kSparseSums / p.vectors, 1, kSparseRows);
  for_even_pieces(p.rows, most_rows, [&](int row, int rows) HWY_ATTR {
    for_even_pieces(p.vectors, kSparseSums, [&](int vector, int vectors) HWY_ATTR {
      const float* source = p.source + row * p.source_stride + vector * kLanes;
      float* target = p.target + row * p.target_stride + vector * kLanes;
      with_constant<kSparseRows>(rows, [&](auto height) HWY_ATTR {
        constexpr int kRows = decltype(height)::value;
        with_constant<kSparseSums / kRows>(vectors, [&](auto width) HWY_ATTR {
          sparse_block<kRows, decltype(width)::value>(p, source, target);
        });
      });
    });
  });
}

}  // namespace paceline::cpu::HWY_NAMESPACE
