#include <algorithm>

#include "base/stopwatch.h"
#include "cuda/arena.h"
#include "cuda/backend.h"

namespace paceline::cuda {

double measure_peak_flops(Card& card, Precision precision) {
  constexpr int kLargest = 8192;
  constexpr double kLongEnough = 0.005;
  // Both formats read it as 0.011. A card multiplies zeros faster than real data.
  constexpr uint8_t kByte = 0x3C;
  const bool bf16 = precision == Precision::kBf16;
  double best = 0;
  double seconds = 0;
  for (int size = 128; size <= kLargest && seconds < kLongEnough; size *= 2) {
    Arena arena(&card);
    const size_t count = static_cast<size_t>(size) * size;
    auto* factor = arena.take<float>(static_cast<int64_t>(count));
    auto* result = arena.take<float>(static_cast<int64_t>(count));
    card.fill(factor, kByte, count * sizeof(float));
    // The first call loads the library's kernel.
    for (int call = 0; call < 2; ++call) {
      const Stopwatch stopwatch;
      const bool ran = card.multiply(Lane::kMain, {size, size, size, true, false, bf16, bf16},
                                     factor, factor, result);
      card.finish();
      seconds = stopwatch.seconds();
      if (ran) best = std::max(best, 2.0 * size * static_cast<double>(count) / seconds);
    }
  }
  return best;
}

}  // namespace paceline::cuda
