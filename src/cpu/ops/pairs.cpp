#include "cpu/ops/pairs.h"

#include <algorithm>
#include <array>

namespace paceline::cpu {

PairedSteps pair_steps(std::span<const int32_t> steps, int64_t distance, int32_t* room) {
  int32_t* offsets = room;
  int32_t* firsts = room + steps.size();
  size_t pairs = 0;
  for (size_t step = 0; step < steps.size(); ++pairs) {
    firsts[pairs] = static_cast<int32_t>(step);
    offsets[pairs] = steps[step];
    step += step + 1 < steps.size() && steps[step + 1] - steps[step] == distance ? 2 : 1;
  }
  firsts[pairs] = static_cast<int32_t>(steps.size());
  return {{firsts, pairs + 1}, {offsets, pairs}};
}

StoredPairs::StoredPairs(std::span<const int32_t> steps, int64_t distance)
    : room_(room_for(std::ssize(steps))) {
  PairedSteps::operator=(pair_steps(steps, distance, room_.data()));
}

void pair_values(const Kernels& kernels, const float* from, int64_t count, int64_t distance,
                 float* to) {
  constexpr std::array kTogether{0, 2};
  constexpr std::array kAlone{0, 1};
  const int64_t paired = std::max<int64_t>(0, count - distance);
  kernels.pair_rows({kTogether, from, distance, paired}, to, 0);
  kernels.pair_rows({kAlone, from + paired, 0, count - paired}, to + paired, 0);
}

}  // namespace paceline::cpu
