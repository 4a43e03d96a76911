#pragma once

#include <algorithm>
#include <cmath>
#include <span>

namespace paceline {

inline bool all_finite(std::span<const float> values) {
  // Runs of a fixed length with no early exit, which compilers vectorise.
  constexpr size_t kRun = 64;
  int faults = 0;
  for (; values.size() >= kRun && faults == 0; values = values.subspan(kRun)) {
    for (size_t i = 0; i < kRun; ++i) faults += std::isfinite(values[i]) ? 0 : 1;
  }
  return faults == 0 &&
         std::all_of(values.begin(), values.end(), [](float v) { return std::isfinite(v); });
}

}  // namespace paceline
