// Products over non-zero gradients only.

namespace paceline::cpu::HWY_NAMESPACE {

/// Returns, in each lane, a bit for each of up to 32 cells.
HWY_INLINE IntVector mark_cells(Range cells, int channel, int pitch, Pixels gradient,
                                WindowRuns runs, Marks marks) {
  IntVector cell_bits = hn::Zero(Ints());
  IntVector bit = hn::Set(Ints(), 1);
  for (int64_t cell = cells.begin; cell < cells.end; ++cell, bit = bit + bit) {
    const LaneMask nonzero = hn::Not(load(gradient[cell] + channel) == zero());
    cell_bits = cell_bits + hn::IfThenElseZero(hn::RebindMask(Ints(), nonzero), bit);
    const IntVector winner = load_bytes(runs.winners + cell * pitch + channel);
    IntVector patch = hn::Zero(Ints());
    for (int index = 0; index < runs.size; ++index) {
      const int64_t place = cell * runs.size + index;
      const auto won = winner == hn::Set(Ints(), index);
      patch = patch + hn::IfThenElseZero(won, hn::Set(Ints(), runs.places.offsets[place]));
      marks.by_place[place * marks.words + channel / 64] |=
          bits_of(hn::And(hn::RebindMask(Floats(), won), nonzero)) << (channel % 64);
    }
    hn::StoreU(patch, Ints(), marks.winning_patches + gradient.offsets[cell] + channel);
  }
  return cell_bits;
}

inline void mark_nonzero(Area area, Pixels gradient, WindowRuns runs, Marks marks) {
  const int pitch = whole_vectors(area.channels);
  for (int channel = 0; channel < pitch; channel += kLanes) {
    HWY_ALIGN int32_t low[kLanes];
    HWY_ALIGN int32_t high[kLanes];
    hn::StoreU(mark_cells({0, std::min(area.pixels, 32)}, channel, pitch, gradient, runs, marks),
               Ints(), low);
    hn::StoreU(mark_cells({32, area.pixels}, channel, pitch, gradient, runs, marks), Ints(), high);
    for (int lane = 0; lane < kLanes; ++lane) {
      marks.by_channel[channel + lane] =
          static_cast<uint64_t>(high[lane]) << 32 | static_cast<uint32_t>(low[lane]);
    }
  }
}

/// The source is an operand in memory, so all registers but the value's can hold sums.
constexpr int kSparseSums = std::min(kRegisters - 1, 25);
constexpr int kSparseRows = 5;

/// Adds the entries that one word of `bits` lists.
template <int kRows, int kVectors>
HWY_INLINE void add_entries(const SparseProduct& p, const float* source, uint64_t bits,
                            const float* values, const int32_t* offsets,
                            Vector (&sums)[kRows][kVectors]) {
  // Each address is worked out an entry ahead, or its loads would clog the queue while they wait.
  // Past the last entry comes number 0, which is not used.
  int64_t entry = std::countr_zero(bits) % 64 * p.lists.step;
  const float* next = pinned(source + offsets[entry]);
  while (bits != 0) {
    const Vector value = splat(values[entry]);
    const float* block = next;
    bits &= bits - 1;
    entry = std::countr_zero(bits) % 64 * p.lists.step;
    next = pinned(source + offsets[entry]);
    PACELINE_UNROLL for (int r = 0; r < kRows; ++r) {
      const float* from = pinned(block + r * p.source_stride);
      PACELINE_UNROLL for (int v = 0; v < kVectors; ++v) {
        sums[r][v] = hn::MulAdd(value, load(from + v * kLanes), sums[r][v]);
      }
    }
  }
}

template <int kRows, int kVectors>
HWY_NOINLINE void sparse_block(const SparseProduct p, const float* source, float* target) {
  const SparseLists lists = p.lists;
  for (int list = 0; list < lists.count; ++list) {
    if (lists.words == 1 && lists.bits[list] == 0) continue;
    float* rows[kRows];
    Vector sums[kRows][kVectors];
    PACELINE_UNROLL for (int r = 0; r < kRows; ++r) {
      rows[r] = pinned(target + p.targets[list] + r * p.target_stride);
      PACELINE_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] = load(rows[r] + v * kLanes);
    }
    for (int word = 0; word < lists.words; ++word) {
      const int64_t first = word * 64 * lists.step;
      add_entries(p, source, lists.bits[list * lists.words + word],
                  pinned(lists.values + lists.value_starts[list] + first),
                  pinned(lists.offsets + lists.offset_starts[list] + first), sums);
    }
    PACELINE_UNROLL for (int r = 0; r < kRows; ++r) {
      PACELINE_UNROLL for (int v = 0; v < kVectors; ++v) store(sums[r][v], rows[r] + v * kLanes);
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
