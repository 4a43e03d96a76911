#include <gmock/gmock.h>

#include <algorithm>

#include "cuda/test_cards.h"

namespace paceline {
namespace {

using cuda::Operand;
using reference::Case;
using testing::card_options;
using testing::case_count;
using testing::CaseLearner;
using testing::on;

constexpr int kShards = 4;

/// Some cards are contrary, and some libraries decline a pass.
std::shared_ptr<cuda::Card> card_for(int64_t seed) {
  testing::HostCard::Traits traits{.contrary = seed % 2 == 1};
  if (seed % 11 < 3) traits.declines = {static_cast<Operand>(seed % 11)};
  return testing::test_card(traits);
}

class RandomArchitecture : public ::testing::TestWithParam<int> {
 protected:
  /// Whether both ways agreed. A disagreement fails the test unless a kink can explain it.
  static bool agrees(const Case& test_case) {
    const testing::Expected expected = testing::run_reference(test_case);
    bool agreed = true;
    for (const bool libraries : {false, true}) {
      const std::string found = differences(
          test_case, expected,
          {test_case, on(card_for(test_case.seed), test_case, card_options(test_case, libraries))});
      agreed &= found.empty();
      EXPECT_TRUE(found.empty() || expected.margin < testing::kKinkMargin)
          << (libraries ? "libraries" : "direct") << ", margin " << expected.margin << "\n"
          << found << reference::describe(test_case);
    }
    return agreed;
  }
};

TEST_P(RandomArchitecture, TrainsLikeTheReferenceDirectlyAndThroughTheLibraries) {
  int excused = 0;
  for (int seed = GetParam(); seed < case_count() && !HasFailure(); seed += kShards)
    excused += agrees(reference::random_case(seed)) ? 0 : 1;
  EXPECT_LE(excused, 1 + case_count() / kShards / 50);
}

INSTANTIATE_TEST_SUITE_P(Shard, RandomArchitecture, ::testing::Range(0, kShards));

/// Some layers go to the libraries and some do not, so formats change within a net.
cuda::Options bf16_options(const Case& test_case) {
  cuda::Options options = card_options(test_case, true);
  options.precision = Precision::kBf16;
  if (test_case.seed % 4 == 0) options.tuning.library_terms = 20;
  return options;
}

TEST(RandomArchitectures, HaveTheReferencesGradientsToBf16sRounding) {
  std::vector<double> errors;
  for (int seed = 0; seed < case_count(); ++seed) {
    Case test_case = reference::random_case(seed);
    const auto error = [&] {
      return testing::gradient_error(
          test_case, {test_case, on(card_for(seed), test_case, bf16_options(test_case))});
    };
    errors.push_back(error());
    testing::smooth(test_case.model.layers);
    EXPECT_LT(error(), 0.03) << reference::describe(test_case);
  }
  // With ReLUs and max pools, a few cases are further off. The median shows that bf16 was used.
  std::ranges::sort(errors);
  EXPECT_GT(errors[errors.size() / 2], 5e-4);
  EXPECT_LT(errors[errors.size() / 2], 0.02);
  EXPECT_LT(errors[errors.size() * 9 / 10], 0.2);
}

TEST(RandomArchitectures, GiveTheSameBytesInWhateverOrderLanesBlocksAndThreadsRun) {
  for (int seed = 0; seed < case_count() / 4; ++seed) {
    const Case test_case = reference::random_case(seed);
    const auto trained = [&](bool contrary) {
      const cuda::Options options =
          seed % 2 == 0 ? card_options(test_case, false) : bf16_options(test_case);
      const CaseLearner engine(test_case,
                               on(testing::test_card({.contrary = contrary}), test_case, options));
      engine.learner->train(engine.steps);
      return engine.weights();
    };
    EXPECT_TRUE(trained(false) == trained(true)) << reference::describe(test_case);
  }
}

TEST(RandomArchitectures, PassTheCheckAgainstTheCpu) {
  for (int seed = 0; seed < case_count() / 4; ++seed) {
    const Case test_case = reference::random_case(seed);
    const Network network = CaseLearner::network_of(test_case, seed % 7 == 0);
    for (const cuda::Options& options :
         {card_options(test_case, seed % 2 == 0), bf16_options(test_case)}) {
      EXPECT_NO_THROW(cuda::require_agreement_with_cpu(card_for(seed), network,
                                                       test_case.preprocessing, options))
          << reference::describe(test_case);
    }
  }
}

}  // namespace
}  // namespace paceline
