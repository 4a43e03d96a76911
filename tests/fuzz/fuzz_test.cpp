#include <gtest/gtest.h>

#include "base/random.h"
#include "base/text.h"
#include "fuzz/targets.h"

namespace paceline::fuzz {
namespace {

/// Changes a few places after the first byte, often to what the formats give a meaning.
std::string mutated(std::string input, RandomKey key) {
  constexpr std::string_view kTelling = "0199,.;-\"'\n\r e[](){}:\xFF\x01";
  uint64_t draws = 0;
  const auto below = [&](size_t bound) { return key.below(draws++, bound); };
  for (uint32_t left = 1 + below(3); left > 0 && input.size() > 1; --left) {
    const size_t place = 1 + below(input.size() - 1);
    const char letter =
        below(4) == 0 ? static_cast<char>(below(256)) : kTelling[below(kTelling.size())];
    const uint32_t kind = below(8);
    if (kind == 0) input.resize(place);
    if (kind == 1) input.erase(place, 1 + below(4));
    if (kind == 2) input.insert(place, 1 + below(12), letter);
    if (kind > 2) input[place] = letter;
  }
  return input;
}

TEST(Parsers, AcceptOrRefuseMutatedFilesAndNothingElse) {
  constexpr int kMutations = 400;
  for (const std::string& seed : seeds()) {
    ASSERT_TRUE(run(seed)) << printable(seed);
    int refused = 0;
    for (int number = 0; number < kMutations; ++number) {
      const std::string input = mutated(seed, RandomKey(number, RandomUse::kShuffle));
      ASSERT_NO_THROW(refused += run(input) ? 0 : 1) << printable(input);
    }
    EXPECT_GT(refused, 0) << printable(seed);
  }
}

}  // namespace
}  // namespace paceline::fuzz
