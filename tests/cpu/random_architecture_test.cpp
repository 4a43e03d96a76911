#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <regex>

#include "cpu/emulated_kernels.h"
#include "cpu/paths.h"

namespace paceline {
namespace {

using reference::Case;
using testing::case_count;
using testing::ChosenKernels;
using testing::Expected;
using testing::options_for;

constexpr int kShards = 4;

class RandomArchitecture : public ::testing::TestWithParam<int> {
 protected:
  /// Whether every run agreed. A disagreement fails the test unless a kink can explain it.
  static bool agrees_everywhere(const Case& test_case) {
    const Expected expected = testing::run_reference(test_case);
    bool agreed = true;
    const auto compare = [&](const cpu::Kernels& kernels, int threads) {
      const ChosenKernels chosen(kernels);
      const std::string found =
          differences(test_case, expected, {test_case, options_for(test_case, threads)});
      agreed &= found.empty();
      EXPECT_TRUE(found.empty() || expected.margin < testing::kKinkMargin)
          << kernels.name << ", " << threads << " threads, margin " << expected.margin << "\n"
          << found << reference::describe(test_case);
    };
    for (const cpu::Kernels* kernels : cpu::supported_kernels()) {
      for (const int threads : {1, 2, 3}) compare(*kernels, threads);
    }
    compare(testing::emulated_avx512_kernels(), 1 + static_cast<int>(test_case.seed % 2));
    return agreed;
  }
};

TEST_P(RandomArchitecture, TrainsLikeTheReferenceOnEveryTargetAndThreadCount) {
  int excused = 0;
  for (int seed = GetParam(); seed < case_count() && !HasFailure(); seed += kShards) {
    excused += agrees_everywhere(reference::random_case(seed)) ? 0 : 1;
  }
  // Real flips are rare. More would be a fault that hides behind them.
  EXPECT_LE(excused, 1 + case_count() / kShards / 50);
  RecordProperty("excused", excused);
}

INSTANTIATE_TEST_SUITE_P(Shard, RandomArchitecture, ::testing::Range(0, kShards));

cpu::Options bf16_options(const Case& test_case) {
  cpu::Options options = options_for(test_case, 1 + static_cast<int>(test_case.seed % 3));
  options.precision = Precision::kBf16;
  return options;
}

TEST(RandomArchitectures, HaveTheReferencesGradientsToBf16sRounding) {
  for (const cpu::Kernels* kernels : testing::all_kernels()) {
    if (kernels->pair_rows == nullptr) continue;
    const ChosenKernels chosen(*kernels);
    std::vector<double> errors;
    for (int seed = 0; seed < case_count(); ++seed) {
      Case test_case = reference::random_case(seed);
      errors.push_back(testing::gradient_error(test_case, {test_case, bf16_options(test_case)}));
      testing::smooth(test_case.model.layers);
      EXPECT_LT(testing::gradient_error(test_case, {test_case, bf16_options(test_case)}), 0.03)
          << kernels->name << "\n"
          << reference::describe(test_case);
    }
    // With ReLUs and max pools, a few cases are further off. The median shows that bf16 was used.
    std::ranges::sort(errors);
    EXPECT_GT(errors[errors.size() / 2], 5e-4) << kernels->name;
    EXPECT_LT(errors[errors.size() / 2], 0.01) << kernels->name;
    EXPECT_LT(errors[errors.size() * 95 / 100], 0.15) << kernels->name;
  }
}

TEST(RandomArchitectures, TrainInFp32WhereBf16IsNotFaster) {
  const ChosenKernels chosen(*cpu::supported_kernels().back());
  for (int seed = 0; seed < 10; ++seed) {
    const Case test_case = reference::random_case(seed);
    EXPECT_LT(testing::gradient_error(test_case, {test_case, bf16_options(test_case)}), 1e-4)
        << seed;
  }
}

TEST(RandomArchitectures, TakeEveryPathOfThePlanner) {
  const ChosenKernels chosen(testing::emulated_avx512_kernels());
  std::string ops;
  for (int seed = 0; seed < case_count(); ++seed) {
    const Case test_case = reference::random_case(seed);
    ops += testing::planned_ops(test_case, options_for(test_case, 3));
    ops += testing::planned_ops(test_case, bf16_options(test_case));
  }
  ops = std::regex_replace(ops, std::regex(R"( \d[\w.]* )"), " ");  // The layers' numbers.
  for (const char* path : {"(narrow)",
                           "(sparse)",
                           "(winners)",
                           "conv+max_pool\n",
                           "batch_norm\n",
                           "batch_norm+relu",
                           "batch_norm+gelu",
                           "residual+relu",
                           "backward flatten",
                           "recompute batch_norm",
                           "columns: backward merge",
                           "columns: backward dense",
                           "columns: weights conv\n",
                           "columns: weights conv (winograd",
                           "columns: weights conv+relu+max_pool",
                           "forward conv+relu+max_pool (winograd",
                           "backward conv+relu+max_pool (winograd",
                           "rows: backward conv\n",
                           "rows: backward conv (winograd",
                           "rows: backward max_pool",
                           "rows: backward avg_pool",
                           "rows: statistics",
                           "forward conv+relu+max_pool (bf16)",
                           "backward conv (bf16)",
                           "weights conv (bf16)",
                           "columns: backward dense (bf16)",
                           "samples: backward dense (bf16)",
                           "rows: backward conv (bf16)"}) {
    EXPECT_NE(ops.find(path), std::string::npos) << path;
  }
}

}  // namespace
}  // namespace paceline
