#include "base/random.h"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <set>
#include <string>
#include <vector>

namespace paceline {
namespace {

constexpr int kDraws = 50'000;

/// A chi-squared test that `draw(i)` falls evenly on 0 to `cells` - 1. It allows five standard
/// deviations either way, since too even a spread is not random either.
void expect_even(int cells, const std::function<uint64_t(uint32_t)>& draw) {
  std::vector<int> counts(cells);
  for (uint32_t i = 0; i < kDraws; ++i) ++counts.at(draw(i));
  const double expected = static_cast<double>(kDraws) / cells;
  double chi_squared = 0;
  for (const int count : counts) chi_squared += (count - expected) * (count - expected) / expected;
  EXPECT_NEAR(chi_squared, cells - 1, 5 * std::sqrt(2 * (cells - 1)));
}

/// Tests that `happens(i)` with this probability, within five standard deviations.
void expect_share(double probability, const std::function<bool(uint32_t)>& happens) {
  double count = 0;
  for (uint32_t i = 0; i < kDraws; ++i) count += happens(i) ? 1 : 0;
  EXPECT_NEAR(count / kDraws, probability, 5 * std::sqrt(probability * (1 - probability) / kDraws));
}

// Saved seeds must keep their meaning from one release to the next.
TEST(RandomKey, ValuesArePinned) {
  EXPECT_EQ(RandomKey(0, RandomUse::kInitialise).bits(0), 0x568A9B0B1A2C05EC);
  EXPECT_EQ(RandomKey(0, RandomUse::kSplit).bits(0), 0xC58E01B1F63BADC2);
  const RandomKey key = RandomKey(42, RandomUse::kShuffle) / 3;
  EXPECT_EQ(key.bits(5), 0x9E99703D12337453);
  EXPECT_EQ(key.bits32(5), 0x87FE8A55);
  EXPECT_EQ(key.uniform(5), 0.6195287846660003);
  EXPECT_EQ(key.below(5, 1000), 227);
  std::string kept;
  for (int i = 0; i < 32; ++i) kept += DropoutMask(1, 2, 3, 4, 0.5).keeps(i) ? '1' : '0';
  EXPECT_EQ(kept, "00110000011101000110000010010001");
}

TEST(RandomKey, EveryByteIsUniform) {
  const RandomKey key(0, RandomUse::kInitialise);
  for (int shift = 0; shift < 64; shift += 8) {
    SCOPED_TRACE(shift);
    expect_even(256, [&](uint32_t i) { return (key.bits(i) >> shift) & 255; });
    if (shift < 32) expect_even(256, [&](uint32_t i) { return (key.bits32(i) >> shift) & 255; });
  }
}

TEST(RandomKey, UniformAndBelowFillTheirRangesEvenly) {
  const RandomKey key(1, RandomUse::kShuffle);
  expect_even(100, [&](uint32_t i) { return static_cast<uint64_t>(key.uniform(i) * 100); });
  expect_even(77, [&](uint32_t i) { return key.below(i, 77); });
  // Reducing only 32 bits would make the lowest third twice as likely as each other third.
  expect_share(1.0 / 3, [&](uint32_t i) { return key.below(i, 3U << 30) < 1U << 30; });
  EXPECT_EQ(key.below(0, 1), 0);
}

TEST(RandomKey, NeighbouringIndicesAreIndependent) {
  const RandomKey key(2, RandomUse::kDropout);
  for (const uint32_t gap : {1, 2, 28, 32, 1024, 65'536}) {
    SCOPED_TRACE(gap);
    expect_even(256, [&](uint32_t i) { return key.below(i, 16) * 16 + key.below(i + gap, 16); });
    expect_even(
        256, [&](uint32_t i) { return (key.bits32(i) >> 28) * 16 + (key.bits32(i + gap) >> 28); });
  }
}

TEST(RandomKey, RelatedKeysAreIndependentAndShareNoValues) {
  const RandomKey key(0, RandomUse::kInitialise);
  const std::vector<RandomKey> keys{key,
                                    {1, RandomUse::kInitialise},
                                    {0, RandomUse::kShuffle},
                                    key / 0,
                                    key / 1,
                                    key / 0 / 1,
                                    key / 1 / 0};
  std::set<uint64_t> values;
  for (size_t a = 0; a < keys.size(); ++a) {
    for (int i = 0; i < 1000; ++i) values.insert(keys[a].bits(i));
    for (size_t b = 0; b < a; ++b) {
      SCOPED_TRACE(::testing::Message() << "keys " << a << " and " << b);
      expect_even(256,
                  [&](uint32_t i) { return keys[a].below(i, 16) * 16 + keys[b].below(i, 16); });
    }
  }
  EXPECT_EQ(values.size(), 1000 * keys.size());
}

TEST(DropoutMask, DropsTheGivenShareAndIsExactAtZeroAndOne) {
  for (const double rate : {0.0, 0.01, 0.25, 0.5, 0.9, 1.0}) {
    SCOPED_TRACE(rate);
    const DropoutMask mask(0, 0, 0, 0, rate);
    expect_share(rate, [&](uint32_t element) { return !mask.keeps(element); });
    expect_share(rate,
                 [&](uint32_t sample) { return !DropoutMask(0, 0, sample, 0, rate).keeps(0); });
  }
}

TEST(DropoutMask, NeighbouringElementsAreIndependent) {
  const DropoutMask mask(0, 0, 0, 0, 0.5);
  expect_even(256, [&](uint32_t run) {
    int pattern = 0;
    for (int i = 0; i < 8; ++i) pattern = 2 * pattern + (mask.keeps(8 * run + i) ? 1 : 0);
    return pattern;
  });
}

TEST(DropoutMask, SeedsEpochsSamplesAndLayersAreIndependent) {
  const std::vector<DropoutMask> masks{{0, 0, 0, 0, 0.5}, {1, 0, 0, 0, 0.5}, {0, 1, 0, 0, 0.5},
                                       {0, 0, 1, 0, 0.5}, {0, 0, 2, 0, 0.5}, {0, 0, 0, 1, 0.5}};
  expect_even(64, [&](uint32_t element) {
    int pattern = 0;
    for (const DropoutMask& mask : masks) pattern = 2 * pattern + (mask.keeps(element) ? 1 : 0);
    return pattern;
  });
}

}  // namespace
}  // namespace paceline
