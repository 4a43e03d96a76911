#include "data/arrays/number_type.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "base/float16.h"

namespace paceline {
namespace {

static_assert(std::endian::native == std::endian::little);

struct Float16 {
  uint16_t bits;
  explicit operator double() const { return widen_float16(bits); }
};

template <class Number, bool kBigEndian>
Number load(const uint8_t* stored) {
  std::array<uint8_t, sizeof(Number)> bytes{};
  std::memcpy(bytes.data(), stored, bytes.size());
  if (kBigEndian) std::ranges::reverse(bytes);
  return std::bit_cast<Number>(bytes);
}

template <class Number, bool kBigEndian>
void gather(const uint8_t* start, std::span<const int64_t> offsets, double* numbers) {
  for (const int64_t offset : offsets) {
    *numbers++ = static_cast<double>(load<Number, kBigEndian>(start + offset));
  }
}

struct Known {
  char kind;
  int bytes;
  Gather little;
  Gather big;
};

template <class Number>
constexpr Known known(char kind) {
  return {kind, sizeof(Number), gather<Number, false>, gather<Number, true>};
}

constexpr std::array kKnown{known<uint8_t>('b'),    known<uint8_t>('u'),  known<uint16_t>('u'),
                            known<uint32_t>('u'),   known<uint64_t>('u'), known<int8_t>('i'),
                            known<int16_t>('i'),    known<int32_t>('i'),  known<int64_t>('i'),
                            known<Float16>('f'),    known<float>('f'),    known<double>('f'),
                            known<long double>('f')};

}  // namespace

Gather gather_for(NumberType type) {
  for (const Known& entry : kKnown) {
    if (entry.kind == type.kind && entry.bytes == type.bytes) {
      return type.big_endian ? entry.big : entry.little;
    }
  }
  return nullptr;
}

uint32_t read_big_endian_32(const uint8_t* bytes) {
  return load<uint32_t, true>(bytes);
}

}  // namespace paceline
