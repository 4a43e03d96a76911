#include "data/arrays/array.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.h"

namespace paceline {
namespace {

constexpr int64_t kMaxSamples = 2'000'000'000;
constexpr int64_t kMaxSampleValues = 100'000'000;
constexpr size_t kMaxRank = 4;

}  // namespace

int64_t Array::row_values() const {
  int64_t values = 1;
  for (const Axis& axis : std::span(axes).subspan(1)) values *= axis.size;
  return values;
}

std::string Array::dimensions() const {
  std::vector<int64_t> sizes(axes.size());
  std::ranges::transform(axes, sizes.begin(), &Axis::size);
  return fmt::format("{}", fmt::join(sizes, "x"));
}

bool Array::has_channels_first() const {
  constexpr int64_t kMostChannels = 4;
  return axes.size() == 4 &&
         channels_first.value_or(axes[1].size <= kMostChannels && axes[2].size > kMostChannels &&
                                 axes[3].size > kMostChannels);
}

int64_t set_sizes(Array& array, const std::vector<int64_t>& sizes, bool fortran_order) {
  if (sizes.empty() || sizes.size() > kMaxRank) {
    reject("{} has {} dimensions, but only 1 to {} can be read", array.name, sizes.size(),
           kMaxRank);
  }
  double row_bytes = array.type.bytes;  // An integer could overflow.
  for (const int64_t size : sizes) {
    if (!array.axes.empty()) row_bytes *= static_cast<double>(size);
    array.axes.push_back({size});
  }
  if (array.rows() == 0 || row_bytes == 0) {
    reject("{} is empty: its header says {} values", array.name, array.dimensions());
  }
  // Text has long values, which count as several.
  if (array.rows() > kMaxSamples || row_bytes / std::min(array.type.bytes, 16) > kMaxSampleValues) {
    reject("{} has a header that says {} values; the limit is {} samples of {} values each",
           array.name, array.dimensions(), kMaxSamples, kMaxSampleValues);
  }
  int64_t stride = array.type.bytes;
  for (size_t step = 0; step < sizes.size(); ++step) {
    Array::Axis& axis = array.axes[fortran_order ? step : sizes.size() - 1 - step];
    axis.stride = stride;
    stride *= axis.size;
  }
  return stride;
}

void require_length(const Array& array, int64_t promised) {
  const int64_t present = std::ssize(array.content.bytes);
  if (present == promised) return;
  reject("{} is {}: its header says {} values, which take {} bytes, but {} follow", array.name,
         present < promised ? "truncated" : "too long", array.dimensions(), promised, present);
}

}  // namespace paceline
