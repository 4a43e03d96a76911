// The dense matrix product behind every conv and dense layer.

namespace paceline::cpu::HWY_NAMESPACE {

constexpr int kPanelVectors = kRegisters == 32 ? 4 : 3;

/// Two multipliers with a latency of four need eight sums in flight. Three quarters of the
/// registers hold sums, the rest operands; past eight rows, their pointers would be spilled.
constexpr int tile_rows(int vectors) {
  return std::min(8, kRegisters * 3 / 4 / vectors);
}

template <int kRows, int kVectors>
HWY_INLINE void store_tile(const Product& p, int first_row, Vector (&sums)[kRows][kVectors]) {
  const auto for_each_sum = [&](const auto& action) HWY_ATTR {
    PACELINE_UNROLL for (int r = 0; r < kRows; ++r) {
      float* row = pinned(p.c + p.c_rows[first_row + r] * p.c_scale);
      PACELINE_UNROLL for (int v = 0; v < kVectors; ++v) action(sums[r][v], row + p.c_columns[v]);
    }
  };
  if (p.relu) {
    for_each_sum([&](Vector sum, float* to)
                     HWY_ATTR { store(hn::Max(zero(), p.accumulate ? sum + load(to) : sum), to); });
  } else if (p.accumulate) {
    for_each_sum([](Vector sum, float* to) HWY_ATTR { add_to(sum, to); });
  } else {
    for_each_sum([](Vector sum, float* to) HWY_ATTR { store(sum, to); });
  }
}

template <int kRows, int kVectors>
HWY_INLINE void store_pooled_tile(const Product& p, int first_row,
                                  Vector (&sums)[kRows][kVectors]) {
  PACELINE_UNROLL for (int r = 0; r < kRows; r += kFusedPool) {
    const int64_t run = (first_row + r) / kFusedPool;
    PACELINE_UNROLL for (int v = 0; v < kVectors; ++v) {
      store_maximum(
          kFusedPool, [&](int place) HWY_ATTR { return sums[r + place][v]; }, floor_of(p.relu),
          p.c + p.c_rows[run] + p.c_columns[v], p.winners + run * p.winners_pitch + p.c_columns[v]);
    }
  }
}

template <auto kMultiplyAdd, int kRows, int kVectors>
HWY_INLINE void add_step(const float* const (&a)[kRows], int64_t step, const float* b,
                         Vector (&sums)[kRows][kVectors]) {
  Vector columns[kVectors];
  PACELINE_UNROLL for (int v = 0; v < kVectors; ++v) columns[v] = load(b + v * kLanes);
  PACELINE_UNROLL for (int r = 0; r < kRows; ++r) {
    const Vector value = splat(a[r][step]);
    PACELINE_UNROLL for (int v = 0; v < kVectors; ++v) {
      sums[r][v] = kMultiplyAdd(value, columns[v], sums[r][v]);
    }
  }
}

/// One vector of columns has too few sums to keep the multipliers busy, so the odd steps get sums
/// of their own.
template <auto kMultiplyAdd, int kRows>
HWY_INLINE void add_steps_in_turn(const Product& p, const float* const (&a)[kRows],
                                  Vector (&sums)[kRows][1]) {
  Vector others[kRows][1];
  PACELINE_UNROLL for (int r = 0; r < kRows; ++r) others[r][0] = zero();
  const float* b = p.b;
  const int32_t* step = p.a_steps;
  for (const int32_t* end = step + p.depth / 2 * 2; step != end; step += 2, b += 2 * p.b_stride) {
    add_step<kMultiplyAdd>(a, step[0], b, sums);
    add_step<kMultiplyAdd>(a, step[1], b + p.b_stride, others);
  }
  if (p.depth % 2 != 0) add_step<kMultiplyAdd>(a, *step, b, sums);
  PACELINE_UNROLL for (int r = 0; r < kRows; ++r) sums[r][0] += others[r][0];
}

template <auto kMultiplyAdd, int kRows, int kVectors>
HWY_INLINE void add_products(const Product& p, int row, Vector (&sums)[kRows][kVectors]) {
  const float* a[kRows];
  PACELINE_UNROLL for (int r = 0; r < kRows; ++r) a[r] = p.a + p.a_rows[row + r];
  if constexpr (kVectors == 1 && kRegisters == 32) {
    add_steps_in_turn<kMultiplyAdd>(p, a, sums);
  } else {
    const float* b = p.b;
    for (const int32_t* step = p.a_steps; step != p.a_steps + p.depth; ++step, b += p.b_stride) {
      add_step<kMultiplyAdd>(a, *step, b, sums);
    }
  }
}

HWY_INLINE Vector add_product(Vector a, Vector b, Vector sum) {
  return hn::MulAdd(a, b, sum);
}

template <auto kMultiplyAdd, int kRows, int kVectors, bool kPooled>
HWY_INLINE void product_tile(const Product& p, int row) {
  Vector sums[kRows][kVectors];
  PACELINE_UNROLL for (int v = 0; v < kVectors; ++v) {
    const Vector start = p.bias != nullptr ? load(p.bias + v * kLanes) : zero();
    PACELINE_UNROLL for (int r = 0; r < kRows; ++r) sums[r][v] = start;
  }
  add_products<kMultiplyAdd>(p, row, sums);
  if constexpr (kPooled) {
    store_pooled_tile(p, row, sums);
  } else {
    store_tile(p, row, sums);
  }
}

/// `p` is a copy, so that the compiler knows that no store changes it.
template <auto kMultiplyAdd, int kRows, int kVectors, bool kPooled>
HWY_NOINLINE HWY_FLATTEN void product_tiles(Product p, int first_row, int end_row) {
  for (int done = 0; done < p.series.count; ++done) {
    for (int row = first_row; row < end_row; row += kRows) {
      if (p.lookahead != nullptr) p.lookahead->advance(int64_t{p.depth} * kRows * kVectors);
      product_tile<kMultiplyAdd, kRows, kVectors, kPooled>(p, row);
    }
    p.a += p.series.a_stride;
    p.b += p.series.b_stride;
    p.c += p.series.c_stride;
  }
}

template <auto kMultiplyAdd, int kVectors>
HWY_INLINE void plain_product(const Product& p) {
  constexpr int kMostRows = tile_rows(kVectors);
  const auto run = [&](int height, int first_row, int end_row) HWY_ATTR {
    if (first_row == end_row) return;
    with_constant<kMostRows>(height, [&](auto rows) HWY_ATTR {
      product_tiles<kMultiplyAdd, decltype(rows)::value, kVectors, false>(p, first_row, end_row);
    });
  };
  // Tiles of two neighbouring heights, since one low tile at the end would leave the multipliers
  // waiting.
  const int tiles = (p.rows + kMostRows - 1) / kMostRows;
  const int low = p.rows / tiles;
  const int tall_rows = p.rows % tiles * (low + 1);
  run(low + 1, 0, tall_rows);
  run(low, tall_rows, p.rows);
}

template <auto kMultiplyAdd, int kVectors>
HWY_INLINE void pooled_product(const Product& p) {
  constexpr int kRows = tile_rows(kVectors) / kFusedPool * kFusedPool;
  const int tall_rows = p.rows / kRows * kRows;
  product_tiles<kMultiplyAdd, kRows, kVectors, true>(p, 0, tall_rows);
  if (tall_rows < p.rows)
    product_tiles<kMultiplyAdd, kFusedPool, kVectors, true>(p, tall_rows, p.rows);
}

template <auto kMultiplyAdd>
HWY_INLINE void product_with(const Product& p) {
  with_constant<kPanelVectors>(p.vectors, [&](auto vectors) HWY_ATTR {
    if (p.winners != nullptr) return pooled_product<kMultiplyAdd, decltype(vectors)::value>(p);
    plain_product<kMultiplyAdd, decltype(vectors)::value>(p);
  });
}

inline void product(const Product& p) {
  if (p.rows == 0) return;
#if PACELINE_PAIRS != PACELINE_NO_PAIRS
  if (p.pairs) return product_with<add_pair_products>(p);
#endif
  product_with<add_product>(p);
}

template <auto kMultiplyAdd>
HWY_INLINE double saturate_with(int64_t rounds) {
  constexpr int kChains = kRegisters * 3 / 4;
  volatile float unknown = 0.5F;
  const Vector factor = splat(unknown - 0.5F);
  Vector chains[kChains];
  PACELINE_UNROLL for (Vector& chain : chains) chain = splat(unknown);
  for (int64_t round = 0; round < rounds; ++round) {
    PACELINE_UNROLL for (Vector& chain : chains) chain = kMultiplyAdd(chain, factor, chain);
  }
  PACELINE_UNROLL for (const Vector& chain : chains) unknown = hn::GetLane(chain);
  return 2.0 * kChains * kLanes * static_cast<double>(rounds);
}

inline double saturate(int64_t rounds, [[maybe_unused]] bool pairs) {
#if PACELINE_PAIRS != PACELINE_NO_PAIRS
  if (pairs) return 2 * saturate_with<add_pair_products>(rounds);
#endif
  return saturate_with<add_product>(rounds);
}

}  // namespace paceline::cpu::HWY_NAMESPACE
