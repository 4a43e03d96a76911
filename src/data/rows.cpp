#include "data/rows.h"

#include <algorithm>
#include <utility>

namespace paceline {

void shuffle(Rows& rows, RandomKey key) {
  for (size_t left = rows.size(); left > 1; --left) {
    std::swap(rows[left - 1], rows[key.below(left, left)]);
  }
}

std::vector<Rows> rows_by_class(std::span<const uint32_t> rows, std::span<const int32_t> labels) {
  if (labels.empty()) return {Rows(rows.begin(), rows.end())};
  std::vector<Rows> classes;
  for (const uint32_t row : rows) {
    const auto label = static_cast<size_t>(labels[row]);
    if (label >= classes.size()) classes.resize(label + 1);
    classes[label].push_back(row);
  }
  std::erase(classes, Rows{});
  return classes;
}

std::vector<size_t> evenly_spaced(size_t size, size_t most) {
  std::vector<size_t> places(std::min(size, most));
  for (size_t i = 0; i < places.size(); ++i) places[i] = i * size / places.size();
  return places;
}

}  // namespace paceline
