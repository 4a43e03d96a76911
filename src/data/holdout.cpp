#include "data/holdout.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "base/error.h"
#include "base/random.h"
#include "data/rows.h"

namespace paceline {
namespace {

int64_t requested_count(const DataSettings& settings, int64_t total) {
  if (const auto* count = std::get_if<int64_t>(&settings.validation)) return *count;
  if (const auto* share = std::get_if<double>(&settings.validation)) {
    return std::max<int64_t>(1, std::llround(*share * static_cast<double>(total)));
  }
  return 0;
}

/// Shares `count` out by largest remainder, leaving each class at least one sample.
std::vector<int64_t> class_quotas(const std::vector<Rows>& classes, int64_t count, int64_t total) {
  std::vector<int64_t> quotas;
  quotas.reserve(classes.size());
  for (const Rows& members : classes) quotas.push_back(count * std::ssize(members) / total);
  std::vector<size_t> by_remainder(classes.size());
  std::iota(by_remainder.begin(), by_remainder.end(), 0);
  std::ranges::stable_sort(by_remainder, std::greater(), [&](size_t index) {
    return count * std::ssize(classes[index]) % total;
  });
  int64_t left = count - std::reduce(quotas.begin(), quotas.end());
  for (size_t turn = 0; left > 0; ++turn) {
    const size_t index = by_remainder[turn % classes.size()];
    if (quotas[index] + 1 < std::ssize(classes[index])) {
      ++quotas[index];
      --left;
    }
  }
  return quotas;
}

Holdout split_stratified(const Dataset& data, int64_t count, int64_t seed) {
  std::vector<Rows> classes = rows_by_class(all_rows(data), data.labels);
  const int64_t most = data.size - std::ssize(classes);
  if (count > most) {
    reject(
        "data.validation asks for {} of the {} samples of {}; at most {} leave {}one to train on",
        count, data.size, data.origin, most, data.labels.empty() ? "" : "each class ");
  }
  const std::vector<int64_t> quotas = class_quotas(classes, count, data.size);
  std::vector<bool> held(data.size);
  for (size_t index = 0; index < classes.size(); ++index) {
    shuffle(classes[index], RandomKey(seed, RandomUse::kSplit) / index);
    for (int64_t i = 0; i < quotas[index]; ++i) held[classes[index][i]] = true;
  }
  Holdout holdout;
  for (uint32_t row = 0; row < data.size; ++row) {
    (held[row] ? holdout.validation_rows : holdout.train_rows).push_back(row);
  }
  return holdout;
}

}  // namespace

Holdout split_rows(const Dataset& data, const DataSettings& settings) {
  const int64_t count = requested_count(settings, data.size);
  return count == 0 ? Holdout{all_rows(data)} : split_stratified(data, count, settings.split_seed);
}

}  // namespace paceline
