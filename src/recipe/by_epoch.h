#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <map>

namespace paceline {

/// A value that changes at the start of some epochs, which count from 0.
template <class T>
struct ByEpoch {
  ByEpoch(T always) : changes{{0, always}} {}  // NOLINT(google-explicit-constructor)

  T at(int64_t epoch) const { return std::prev(changes.upper_bound(epoch))->second; }
  T largest() const { return std::ranges::max_element(changes, {}, &Change::second)->second; }
  bool operator==(const ByEpoch&) const = default;

  /// Always has epoch 0.
  std::map<int64_t, T> changes;

 private:
  using Change = std::pair<const int64_t, T>;
};

}  // namespace paceline
