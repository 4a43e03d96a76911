#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "cpu/case_learner.h"
#include "cpu/emulated_kernels.h"
#include "cpu/target.h"

namespace paceline {
namespace {

using reference::Case;
using testing::CaseLearner;
using testing::options_for;

constexpr int kShards = 4;

/// PACELINE_TEST_CASES asks for a longer search.
int case_count() {
  const char* count = std::getenv("PACELINE_TEST_CASES");
  return count != nullptr ? std::stoi(count) : 200;
}

/// Below this margin, fp32 may rightly take the other side of a ReLU or another pool winner.
constexpr double kKinkMargin = 3e-6;

struct Expected {
  reference::Arrays start;
  reference::Arrays end;
  Tally tally;
  std::vector<double> logits;
  double margin = INFINITY;
};

Expected run_reference(const Case& test_case) {
  Expected expected{.start = reference::widen(reference::random_tensors(test_case))};
  reference::Trainer trainer(test_case.model, test_case.optimizer, test_case.input(),
                             expected.start);
  for (const reference::CaseStep& step : test_case.steps) {
    const reference::Outcome outcome = trainer.step(test_case.batch(step), step.rate_factor);
    const int64_t samples = std::ssize(step.rows);
    expected.tally += {samples, outcome.correct, outcome.loss * static_cast<double>(samples)};
    expected.margin = std::min(expected.margin, outcome.margin);
  }
  expected.end = trainer.tensors();
  expected.logits = trainer.infer(test_case.batch(test_case.steps.front()).inputs).values;
  return expected;
}

template <class One, class Other>
double distance(const One& one, const Other& other) {
  double largest = 0;
  for (size_t i = 0; i < one.size(); ++i) {
    const double gap = std::abs(one[i] - other[i]);
    largest = std::isnan(gap) ? INFINITY : std::max(largest, gap);
  }
  return largest;
}

double magnitude(const std::vector<double>& values) {
  return distance(values, std::vector<double>(values.size()));
}

/// What the engine got wrong, or nothing.
std::string differences(const Case& test_case, const Expected& expected, int threads) {
  const CaseLearner engine(test_case, options_for(test_case, threads));
  const Tally tally = total_of(engine.learner->train(engine.steps));
  std::vector<float> logits(expected.logits.size());
  engine.learner->infer(test_case.data, test_case.steps.front().rows, logits);

  std::string found;
  const auto check = [&](const std::string& what, double error, double allowed) {
    if (!(error <= allowed)) found += fmt::format("{} is off by {} > {}\n", what, error, allowed);
  };
  // Against how far a tensor moved, since a wrong gradient would hide beside the weight itself.
  for (const auto& [name, tensor] : engine.weights()) {
    const std::vector<double>& wanted = expected.end.at(name);
    check(name, distance(wanted, tensor.values),
          1e-3 * distance(wanted, expected.start.at(name)) + 2e-6 * (magnitude(wanted) + 0.1));
  }
  check("the loss", std::abs(tally.loss - expected.tally.loss), 1e-4 * (expected.tally.loss + 1));
  check("the sample count", std::abs(tally.samples - expected.tally.samples), 0);
  check("the correct count", std::abs(tally.correct - expected.tally.correct), 0);
  check("a logit", distance(expected.logits, logits), 2e-4 * (magnitude(expected.logits) + 0.1));
  return found;
}

class RandomArchitecture : public ::testing::TestWithParam<int> {
 protected:
  void TearDown() override { cpu::choose_kernels(*cpu::supported_kernels().front()); }

  /// Whether every run agreed. A disagreement fails the test unless a kink can explain it.
  static bool agrees_everywhere(const Case& test_case) {
    const Expected expected = run_reference(test_case);
    bool agreed = true;
    const auto compare = [&](const cpu::Kernels& kernels, int threads) {
      cpu::choose_kernels(kernels);
      const std::string found = differences(test_case, expected, threads);
      agreed &= found.empty();
      EXPECT_TRUE(found.empty() || expected.margin < kKinkMargin)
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

TEST(RandomArchitectures, TakeEveryPathOfThePlanner) {
  std::string ops;
  for (int seed = 0; seed < case_count(); ++seed) {
    const Case test_case = reference::random_case(seed);
    const Network network = resolve_network(test_case.model, test_case.input(), test_case.classes);
    for (const cpu::PhaseSummary& phase :
         cpu::summarise_plan(network, options_for(test_case, 2)).phases) {
      for (const std::string& op : phase.ops) ops += phase.split + ": " + op + "\n";
    }
  }
  for (const char* path :
       {"(narrow)", "(sparse)", "(winners)", "max_pool (winograd)", "batch_norm\n",
        "conv (winograd)", "columns: backward", "columns: backward merge", "backward flatten",
        "+max_pool\n", "batch_norm+relu", "residual+relu"}) {
    EXPECT_NE(ops.find(path), std::string::npos) << path;
  }
}

}  // namespace
}  // namespace paceline
