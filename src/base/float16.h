#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

#include "base/portable.h"

namespace paceline {

/// The value of an IEEE 754 half-precision number.
inline float widen_float16(uint16_t bits) {
  const int exponent = (bits >> 10) & 0x1F;
  const auto fraction = static_cast<float>(bits & 0x3FF);
  float size =
      exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 0x1F) size = fraction == 0 ? INFINITY : NAN;
  return (bits & 0x8000) != 0 ? -size : size;
}

/// Rounds to the nearest, and ties to the even.
PACELINE_ELEMENTWISE uint16_t to_bf16(float value) {
  constexpr uint16_t kNan = 0x7FC0;
  const auto bits = std::bit_cast<uint32_t>(value);
  return std::isnan(value) ? kNan : static_cast<uint16_t>((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}

PACELINE_ELEMENTWISE float from_bf16(uint16_t bits) {
  return std::bit_cast<float>(uint32_t{bits} << 16);
}

}  // namespace paceline
