// Vectors whose lanes each hold two bf16 numbers. Highway 1.0 has no native form of either
// operation, and the compiler's own would need a target of their own.

namespace paceline::cpu::HWY_NAMESPACE {

#if PACELINE_PAIRS == PACELINE_AVX512_PAIRS

/// Rounds both to the nearest bf16.
HWY_INLINE Vector paired(Vector first, Vector second) {
  Vector halves;
  asm("vcvtne2ps2bf16 %2, %1, %0" : "=v"(halves.raw) : "v"(second.raw), "v"(first.raw));
  const IntVector zip =
      hn::Iota(Ints(), 0) * hn::Set(Ints(), 0x10001) + hn::Set(Ints(), kLanes << 16);
  return {_mm512_castsi512_ps(_mm512_permutexvar_epi16(zip.raw, _mm512_castps_si512(halves.raw)))};
}

HWY_INLINE Vector add_pair_products(Vector a, Vector b, Vector sum) {
  asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  return sum;
}

#elif PACELINE_PAIRS == PACELINE_EMULATED_PAIRS

using hn::add_pair_products;
using hn::paired;

#endif

#if PACELINE_PAIRS == PACELINE_NO_PAIRS

constexpr auto pair_rows =
    nullptr;  // NOLINT(readability-identifier-naming): in a function's stead.

#else

inline void pair_rows(const RowPairs& pairs, float* to, int64_t to_stride) {
  const int64_t width = pairs.width;
  const int64_t stride = pairs.stride;
  for (size_t pair = 0; pair + 1 < pairs.firsts.size(); ++pair, to += to_stride) {
    const float* first = pairs.rows + pairs.firsts[pair] * stride;
    const bool alone = pairs.firsts[pair + 1] == pairs.firsts[pair] + 1;
    for (int64_t i = 0; i < width; i += kLanes) {
      store(paired(load(first + i), alone ? zero() : load(first + stride + i)), to + i);
    }
  }
}

#endif

}  // namespace paceline::cpu::HWY_NAMESPACE
