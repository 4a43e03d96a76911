#include "data/sampler.h"

#include <vector>

#include "base/random.h"
#include "data/rows.h"

namespace paceline {

Rows epoch_order(SamplerType sampler, uint64_t seed, int64_t epoch, std::span<const uint32_t> rows,
                 std::span<const int32_t> labels) {
  const RandomKey key = RandomKey(seed, RandomUse::kShuffle) / epoch;
  Rows order(rows.begin(), rows.end());
  switch (sampler) {
    case SamplerType::kInOrder:
      break;
    case SamplerType::kShuffle:
      shuffle(order, key);
      break;
    case SamplerType::kUniform:
      for (size_t i = 0; i < order.size(); ++i) order[i] = rows[key.below(i, rows.size())];
      break;
    case SamplerType::kBalanced: {
      const std::vector<Rows> classes = rows_by_class(rows, labels);
      for (size_t i = 0; i < order.size(); ++i) {
        const Rows& members = classes[key.below(2 * i, classes.size())];
        order[i] = members[key.below(2 * i + 1, members.size())];
      }
      break;
    }
  }
  return order;
}

}  // namespace paceline
