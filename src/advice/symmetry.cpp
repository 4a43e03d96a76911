#include <algorithm>
#include <cmath>

#include "advice/plans.h"
#include "data/images/picture.h"
#include "data/rows.h"

namespace paceline::advice {
namespace {

constexpr int kSide = 8;
constexpr size_t kMostSampled = 100;

/// The sum of every other one of some `rows`, from number `half` on, in small.
std::vector<double> sum_of_half(const Dataset& data, const Rows& rows, size_t half) {
  std::vector<double> sums(kSide * kSide);
  const size_t count = std::min(rows.size(), kMostSampled) / 2 * 2;
  const std::vector<size_t> places = evenly_spaced(rows.size(), count);
  for (size_t i = half; i < count; i += 2) {
    const Picture small =
        with_channels(resized(picture_of(data, rows[places[i]]), kSide, kSide), 1);
    for (size_t pixel = 0; pixel < sums.size(); ++pixel) sums[pixel] += small.values[pixel];
  }
  return sums;
}

/// Chance alone sets two halves of a class apart. A mirror adds much to that only if the class has
/// a left and a right.
bool is_symmetric(const Dataset& data, const Rows& members) {
  constexpr double kMostGrowth = 4;
  const std::vector<double> one = sum_of_half(data, members, 0);
  const std::vector<double> other = sum_of_half(data, members, 1);
  double straight = 0;
  double mirrored = 0;
  for (int pixel = 0; pixel < kSide * kSide; ++pixel) {
    const int opposite = pixel / kSide * kSide + kSide - 1 - pixel % kSide;
    straight += std::pow(one[pixel] - other[pixel], 2);
    mirrored += std::pow(one[pixel] - other[opposite], 2);
  }
  return mirrored <= kMostGrowth * straight;
}

}  // namespace

bool classes_are_symmetric(const Dataset& data) {
  return std::ranges::all_of(rows_by_class(all_rows(data), data.labels),
                             [&](const Rows& members) { return is_symmetric(data, members); });
}

}  // namespace paceline::advice
