#pragma once

// The part of Highway's interface that the kernels use, for vectors of 16 lanes. Highway's own
// emulation has only four.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <functional>
#include <numeric>

#define HWY_NAMESPACE emulated
#define HWY_BEFORE_NAMESPACE() static_assert(true)
#define HWY_AFTER_NAMESPACE() static_assert(true)
#define HWY_ALIGN alignas(64)
#define HWY_ATTR
#define HWY_FLATTEN
#define HWY_INLINE inline
#define HWY_NOINLINE
#define PACELINE_UNROLL

// NOLINTBEGIN(readability-identifier-naming): the names are Highway's.
namespace hwy::emulated {

template <class T, size_t N = 16>
struct Lanes : std::array<T, N> {};

// A vector type serves as its own tag.
template <class T>
using ScalableTag = Lanes<T>;
template <class T, class D>
using Rebind = Lanes<T>;
template <class D>
using Vec = D;
template <class D>
using Mask = Lanes<bool>;

using F = Lanes<float>;
using I = Lanes<int32_t>;
using M = Lanes<bool>;

template <class D, class Lane>
D generate(const Lane& lane) {
  D result;
  for (size_t i = 0; i < result.size(); ++i)
    result[i] = static_cast<typename D::value_type>(lane(i));
  return result;
}

// Not inlined, or the unrolled tiles would take minutes to compile.
#define PACELINE_LANEWISE(Result, signature, lane)                              \
  [[gnu::noinline]] inline Result signature {                                   \
    return generate<Result>([&]([[maybe_unused]] size_t i) { return (lane); }); \
  }

// clang-format off
PACELINE_LANEWISE(F, operator+(const F& a, const F& b), a[i] + b[i])
PACELINE_LANEWISE(F, operator-(const F& a, const F& b), a[i] - b[i])
PACELINE_LANEWISE(F, operator*(const F& a, const F& b), a[i] * b[i])
PACELINE_LANEWISE(F, operator/(const F& a, const F& b), a[i] / b[i])
PACELINE_LANEWISE(M, operator>(const F& a, const F& b), a[i] > b[i])
PACELINE_LANEWISE(M, operator==(const F& a, const F& b), a[i] == b[i])
PACELINE_LANEWISE(I, operator+(const I& a, const I& b), a[i] + b[i])
PACELINE_LANEWISE(I, operator*(const I& a, const I& b), a[i] * b[i])
PACELINE_LANEWISE(M, operator==(const I& a, const I& b), a[i] == b[i])
PACELINE_LANEWISE(F, MulAdd(const F& a, const F& b, const F& c), a[i] * b[i] + c[i])
PACELINE_LANEWISE(F, NegMulAdd(const F& a, const F& b, const F& c), c[i] - a[i] * b[i])
PACELINE_LANEWISE(F, Neg(const F& a), -a[i])
PACELINE_LANEWISE(F, Abs(const F& a), std::abs(a[i]))
template <int kBits> PACELINE_LANEWISE(I, ShiftLeft(const I& a), static_cast<uint32_t>(a[i]) << kBits)
PACELINE_LANEWISE(F, Min(const F& a, const F& b), a[i] < b[i] ? a[i] : b[i])
PACELINE_LANEWISE(F, ConvertTo(F, const I& a), a[i])
PACELINE_LANEWISE(F, IfThenElse(const M& m, const F& a, const F& b), m[i] ? a[i] : b[i])
PACELINE_LANEWISE(F, IfThenZeroElse(const M& m, const F& b), m[i] ? 0 : b[i])
PACELINE_LANEWISE(F, MaxOfLanes(F, const F& a), *std::max_element(a.begin(), a.end()))
PACELINE_LANEWISE(F, SumOfLanes(F, const F& a), std::accumulate(a.begin(), a.end(), 0.0F))
PACELINE_LANEWISE(F, LoadDup128(F, const float* from), from[i % 4])
PACELINE_LANEWISE(M, Not(const M& m), !m[i])
PACELINE_LANEWISE(M, And(const M& m, const M& n), m[i] && n[i])
PACELINE_LANEWISE(M, FirstN(F, size_t count), i < count)
PACELINE_LANEWISE(I, Iota(I, int first), first + i)
PACELINE_LANEWISE(I, PromoteTo(I, const Lanes<uint8_t>& a), a[i])
PACELINE_LANEWISE(Lanes<uint8_t>, DemoteTo(Lanes<uint8_t>, const I& a), a[i])
template <class D> PACELINE_LANEWISE(D, Max(const D& a, const D& b), a[i] > b[i] ? a[i] : b[i])
template <class D> PACELINE_LANEWISE(D, IfThenElseZero(const M& m, const D& a), m[i] ? a[i] : 0)
template <class D> PACELINE_LANEWISE(D, Zero(D), 0)
template <class D> PACELINE_LANEWISE(D, Set(D, typename D::value_type value), value)
template <class D> PACELINE_LANEWISE(D, LoadU(D, const typename D::value_type* from), from[i])
PACELINE_LANEWISE(F, ConcatEven(F, const F& b, const F& a), (i < 8 ? a : b)[i * 2 % 16])
PACELINE_LANEWISE(F, ConcatOdd(F, const F& b, const F& a), (i < 8 ? a : b)[i * 2 % 16 + 1])
    // clang-format on

    inline void operator+=(F& a, const F& b) {
  a = a + b;
}

constexpr int MaxLanes(F tag) {
  return tag.size();
}

inline float GetLane(const F& a) {
  return a[0];
}

template <class D>
M RebindMask(D /*tag*/, const M& mask) {
  return mask;
}

template <class D, class From>
D BitCast(D /*tag*/, const From& from) {
  return std::bit_cast<D>(from);
}

template <class D>
[[gnu::noinline]] void StoreU(const D& a, D /*tag*/, typename D::value_type* to) {
  std::copy(a.begin(), a.end(), to);
}

inline void StoreMaskBits(F /*tag*/, const M& mask, uint8_t* bits) {
  std::fill_n(bits, mask.size() / 8, 0);
  for (size_t i = 0; i < mask.size(); ++i) bits[i / 8] |= (mask[i] ? 1 : 0) << i % 8;
}

inline void StoreInterleaved4(const F& a, const F& b, const F& c, const F& d, F /*tag*/,
                              float* to) {
  for (size_t i = 0; i < a.size(); ++i) {
    for (const F* from : {&a, &b, &c, &d}) *to++ = (*from)[i];
  }
}

/// Within each block of 16 bytes.
[[gnu::noinline]] inline I TableLookupBytes(const I& table, const I& indices) {
  using Bytes = Lanes<uint8_t, sizeof(I)>;
  const auto from = std::bit_cast<Bytes>(table);
  const auto picks = std::bit_cast<Bytes>(indices);
  return std::bit_cast<I>(generate<Bytes>([&](size_t i) { return from[i / 16 * 16 + picks[i]]; }));
}

/// The bits of the nearest bf16, with ties to even.
inline uint32_t bf16_bits(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

/// Number 0 or 1 of a pair.
inline float half_of(float pair, int number) {
  return std::bit_cast<float>(std::bit_cast<uint32_t>(pair) >> 16 * number << 16);
}

// What kernels/pairs-inl.h has for AVX-512.
PACELINE_LANEWISE(F, paired(const F& a, const F& b),
                  std::bit_cast<float>(bf16_bits(a[i]) | bf16_bits(b[i]) << 16))
PACELINE_LANEWISE(F, add_pair_products(const F& a, const F& b, const F& sum),
                  sum[i] + half_of(a[i], 1) * half_of(b[i], 1) +
                      half_of(a[i], 0) * half_of(b[i], 0))

}  // namespace hwy::emulated
// NOLINTEND(readability-identifier-naming)
