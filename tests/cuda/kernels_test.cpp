#include <gtest/gtest.h>

#include <climits>

#include "base/random.h"
#include "cuda/kernels/grid.h"

namespace paceline::cuda {
namespace {

TEST(Divisor, DividesEveryIntExactly) {
  const RandomKey key(1, RandomUse::kShuffle);
  for (int trial = 0; trial < 20'000; ++trial) {
    const int value =
        trial < 31 ? 1 << trial : 1 + static_cast<int>(key.below(trial, INT_MAX >> trial % 31));
    const int last_multiple = INT_MAX / value * value;
    const auto any = static_cast<int>((key / 1).below(trial, INT_MAX));
    for (const int number : {0, value - 1, value, last_multiple - 1, last_multiple, INT_MAX, any}) {
      const Divisor::Parts parts = Divisor(value).divide(number);
      ASSERT_EQ(parts.quotient, number / value) << number << " / " << value;
      ASSERT_EQ(parts.remainder, number % value) << number << " % " << value;
    }
  }
}

TEST(Bf16, RoundsToTheNearestAndTiesToEven) {
  const auto rounded = [](float value) { return from_bf16(to_bf16(value)); };
  EXPECT_EQ(rounded(256.9F), 256);
  EXPECT_EQ(rounded(257), 256);
  EXPECT_EQ(rounded(257.1F), 258);
  EXPECT_EQ(rounded(-259), -260);
  EXPECT_EQ(rounded(INFINITY), INFINITY);
  // A card's own NaN, which adding to round would turn into -0.
  EXPECT_TRUE(std::isnan(rounded(std::bit_cast<float>(0x7FFFFFFFU))));
}

}  // namespace
}  // namespace paceline::cuda
