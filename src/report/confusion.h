#pragma once

#include <cstdint>
#include <vector>

#include "paceline/evaluation.h"

namespace paceline {

struct ConfusedPair {
  int64_t count = 0;
  size_t truth = 0;
  size_t guess = 0;
};

/// Up to `most`, from the commonest on.
std::vector<ConfusedPair> commonest_confusions(const Confusion& confusion, size_t most);

int64_t sum_of(const std::vector<int64_t>& counts);

}  // namespace paceline
