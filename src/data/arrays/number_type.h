#pragma once

#include <cstdint>
#include <span>

namespace paceline {

/// How an array stores each of its numbers.
struct NumberType {
  /// As NumPy has it: 'u', 'i', 'f', or 'b' for booleans.
  char kind = 'u';
  int bytes = 1;
  bool big_endian = false;

  bool is_byte() const { return kind == 'u' && bytes == 1; }
  bool is_native_float() const { return kind == 'f' && bytes == sizeof(float) && !big_endian; }
};

/// Reads the numbers that lie `offsets` bytes after `start`.
using Gather = void (*)(const uint8_t* start, std::span<const int64_t> offsets, double* numbers);

/// Null if there is no such type.
Gather gather_for(NumberType type);

uint32_t read_big_endian_32(const uint8_t* bytes);

}  // namespace paceline
