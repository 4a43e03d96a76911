#pragma once

#include <cstdint>
#include <vector>

#include "base/shape.h"

namespace paceline {

/// A shape as files and reports give it: channels, height and width, or a count of features.
inline std::vector<int64_t> sizes_of(const Shape& shape) {
  if (shape.flat) return {shape.channels};
  return {shape.channels, shape.height, shape.width};
}

}  // namespace paceline
