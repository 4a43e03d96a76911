#pragma once

#include <algorithm>
#include <vector>

namespace paceline {

/// Of an even count, the upper of the middle two. There must be some.
template <class Value>
Value median_of(std::vector<Value> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

}  // namespace paceline
