#include "data/preprocessing.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <mutex>

#include "base/error.h"
#include "base/tasks.h"
#include "data/images/ink.h"

namespace paceline {
namespace {

using Span = std::span<const uint32_t>;

float divisor_of(const Dataset& data) {
  return data.element == Element::kByte && !data.shape.flat ? 255 : 1;
}

/// Exact sums over some samples, one for each position in a sample, which vectorises for any
/// number of channels.
class ByteSums {
 public:
  /// So many squares of 255 fit in 32 bits.
  static constexpr int64_t kMaxRows = 65536;

  ByteSums(const Dataset& data, Span rows) : values(data.shape.size()), squares(values.size()) {
    for (const uint32_t row : rows) {
      add(static_cast<const uint8_t*>(data.sample(row)), values.data(), squares.data(),
          values.size());
    }
  }

  std::vector<uint32_t> values;
  std::vector<uint32_t> squares;

 private:
  static void add(const uint8_t* __restrict sample, uint32_t* __restrict sums,
                  uint32_t* __restrict square_sums, size_t size) {
    for (size_t i = 0; i < size; ++i) {
      sums[i] += sample[i];
      square_sums[i] += static_cast<uint16_t>(sample[i] * sample[i]);
    }
  }
};

std::vector<Moments> byte_moments(const Dataset& data, Span rows, int threads) {
  const size_t channels = data.shape.channels;
  std::vector<__int128_t> sums(channels);
  std::vector<__int128_t> squares(channels);
  const int64_t parts = std::ssize(rows) / ByteSums::kMaxRows + threads;
  std::mutex guard;
  run_tasks(parts, threads, [&](int64_t index) {
    const Range own = share_of(std::ssize(rows), index, parts);
    if (own.size() == 0) return;
    const ByteSums part(data, rows.subspan(own.begin, own.size()));
    const std::scoped_lock lock(guard);
    for (size_t i = 0; i < part.values.size(); ++i) {
      sums[i % channels] += part.values[i];
      squares[i % channels] += part.squares[i];
    }
  });
  const __int128_t count = __int128_t{data.shape.pixels()} * std::ssize(rows);
  std::vector<Moments> moments(channels);
  for (size_t c = 0; c < channels; ++c) {
    moments[c] = {static_cast<double>(sums[c]) / static_cast<double>(count),
                  static_cast<double>(count * squares[c] - sums[c] * sums[c]) /
                      static_cast<double>(count * count)};
  }
  return moments;
}

/// Each channel's mean of `term(value - centre)`. It sums along whole lines, which vectorises for
/// any number of channels, and in parts that do not depend on the threads.
template <class Term>
std::vector<double> channel_means(const Dataset& data, Span rows,
                                  const std::vector<double>& centres, int threads,
                                  const Term& term) {
  constexpr int64_t kPartValues = 1 << 20;
  constexpr int64_t kMostParts = 16;
  const size_t channels = centres.size();
  std::vector<double> line_centres(data.shape.width * channels);
  for (size_t i = 0; i < line_centres.size(); ++i) line_centres[i] = centres[i % channels];
  std::vector<std::vector<double>> parts(
      std::clamp<int64_t>(std::ssize(rows) * data.shape.size() / kPartValues, 1, kMostParts));
  run_tasks(std::ssize(parts), threads, [&](int64_t index) {
    const Range own = share_of(std::ssize(rows), index, std::ssize(parts));
    std::vector<double> sums(line_centres.size());
    for (const uint32_t row : rows.subspan(own.begin, own.size())) {
      const auto* line = static_cast<const float*>(data.sample(row));
      for (int y = 0; y < data.shape.height; ++y, line += sums.size()) {
        for (size_t i = 0; i < sums.size(); ++i) sums[i] += term(line[i] - line_centres[i]);
      }
    }
    parts[index] = std::move(sums);
  });
  std::vector<double> means(channels);
  for (const std::vector<double>& sums : parts) {
    for (size_t i = 0; i < sums.size(); ++i) means[i % channels] += sums[i];
  }
  for (double& mean : means) mean /= static_cast<double>(data.shape.pixels() * std::ssize(rows));
  return means;
}

/// Two passes, the first measured from the first pixel, so that a large offset costs no precision
/// and a constant channel has no variance at all.
std::vector<Moments> float_moments(const Dataset& data, Span rows, int threads) {
  const auto* first = static_cast<const float*>(data.sample(rows.front()));
  std::vector<double> means(first, first + data.shape.channels);
  const std::vector<double> shifts = channel_means(data, rows, means, threads, std::identity());
  for (size_t c = 0; c < means.size(); ++c) means[c] += shifts[c];
  const std::vector<double> variances = channel_means(
      data, rows, means, threads, [](double distance) { return distance * distance; });
  std::vector<Moments> moments(means.size());
  for (size_t c = 0; c < moments.size(); ++c) moments[c] = {means[c], variances[c]};
  return moments;
}

/// Scaled, a rare category would outweigh all the other features.
void leave_categories_unscaled(Preprocessing& fitted) {
  int64_t first = 0;
  for (const Column& column : fitted.table.columns) {
    std::fill_n(fitted.mean.begin() + first, column.categories.size(), 0);
    std::fill_n(fitted.deviation.begin() + first, column.categories.size(), 1);
    first += column.features();
  }
}

}  // namespace

std::vector<Moments> channel_moments(const Dataset& data, std::span<const uint32_t> rows,
                                     int threads) {
  return (data.element == Element::kByte ? byte_moments : float_moments)(data, rows, threads);
}

Moments target_moments(const Dataset& data, std::span<const uint32_t> rows) {
  return float_moments({Shape::features(1), Element::kFloat, data.size, data.targets.data()}, rows,
                       1)
      .front();
}

Preprocessing fit_preprocessing(const Dataset& data, std::span<const uint32_t> rows,
                                const DataSettings& settings, const Form& form, int threads) {
  if (settings.pad > 0 && data.shape.flat) {
    reject("data.pad needs images, but the samples of {} are {} flat features", data.origin,
           data.shape.channels);
  }
  Preprocessing fitted{.shape = data.shape,
                       .pad = settings.pad,
                       .divisor = divisor_of(data),
                       .mean = std::vector<float>(data.shape.channels, 0),
                       .deviation = std::vector<float>(data.shape.channels, 1),
                       .from_rows = form.from_rows,
                       .table = form.table};
  if (rows.empty()) return fitted;
  fitted.ink = measure_ink(data, rows);
  if (settings.normalize == Normalize::kNone) return fitted;
  const std::vector<Moments> moments = channel_moments(data, rows, threads);
  for (size_t c = 0; c < moments.size(); ++c) {
    fitted.mean[c] = static_cast<float>(moments[c].mean / fitted.divisor);
    if (settings.normalize == Normalize::kMean) continue;
    const auto deviation = static_cast<float>(std::sqrt(moments[c].variance) / fitted.divisor);
    if (deviation >= std::numeric_limits<float>::min()) fitted.deviation[c] = deviation;
  }
  if (data.shape.flat) leave_categories_unscaled(fitted);
  return fitted;
}

void require_compatible(const Dataset& data, const Preprocessing& preprocessing) {
  if (data.shape != preprocessing.shape) {
    reject("the samples of {} have shape {}, but the model takes {}", data.origin,
           data.shape.text(), preprocessing.shape.text());
  }
  // Floats may run to 1 or to 255, and a wrong guess would give plausible nonsense.
  if (divisor_of(data) != preprocessing.divisor) {
    const bool bytes = data.element == Element::kByte;
    reject("the images of {} are {}, but the model was trained on {}", data.origin,
           bytes ? "bytes" : "floats",
           bytes ? "floats" : "bytes (all other numbers count as floats)");
  }
  if (preprocessing.ink) warn_of_other_background(data, *preprocessing.ink);
}

}  // namespace paceline
