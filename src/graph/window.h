#pragma once

#include <algorithm>

#include "base/portable.h"
#include "recipe/settings.h"

namespace paceline {

/// One window along one axis: the part inside the input, and its length with the padding.
struct Reach {
  int begin;
  int size;
  int padded_size;
};

/// How a conv or pool moves over its input.
struct Window {
  Extent size{1, 1};
  Extent stride{1, 1};
  /// Padding above and to the left, and below and to the right.
  Extent before;
  Extent after;

  bool operator==(const Window&) const = default;

  /// Of window number `index`, over an input of that length.
  PACELINE_ELEMENTWISE Reach reach(int Extent::* axis, int index, int length) const {
    const int begin = index * stride.*axis - before.*axis;
    const int end = std::min(begin + size.*axis, length + after.*axis);
    return {std::max(begin, 0), std::min(end, length) - std::max(begin, 0), end - begin};
  }
};

}  // namespace paceline
