#pragma once

#include <bit>
#include <cstdint>

namespace paceline {

/// Keeps every count below twice `per_doubling`, and that many of each later doubling. A log of a
/// long run thus stays short, and does not depend on how long the run will be.
inline bool survives_thinning(uint64_t count, uint64_t per_doubling) {
  return count < per_doubling || count % std::bit_floor(count / per_doubling) == 0;
}

}  // namespace paceline
