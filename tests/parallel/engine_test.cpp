// Several workers against one, on the CPU engine and random architectures.

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "cpu/paths.h"
#include "parallel/crew.h"

namespace paceline {
namespace {

using reference::Case;
using testing::CaseLearner;
using testing::distance;
using testing::Trained;

constexpr int kCases = 80;

Trained train_alone(const Case& test_case) {
  const CaseLearner engine(test_case, testing::options_for(test_case, 1));
  const Tally tally = total_of(engine.learner->train(engine.steps));
  return {engine.weights(), tally};
}

Trained train_on_cpus(const Case& test_case, const testing::Crew& crew) {
  return train_together(test_case, crew, /*smallest=*/1, [&](Communicator&, int batch_size) {
    cpu::Options options =
        testing::options_for(test_case, 1 + static_cast<int>(test_case.seed % 2));
    options.batch_size = batch_size;
    return [&, options](const Network& network) {
      return cpu::make_learner(network, test_case.preprocessing, options);
    };
  });
}

/// A ReLU or a pool that rounding flips gives other weights, so a test allows for one such case.
bool agree(const Case& test_case, const Trained& together) {
  const Trained alone = train_alone(test_case);
  const Tensors start = reference::random_tensors(test_case);
  EXPECT_EQ(together.tally.samples, alone.tally.samples);
  EXPECT_NEAR(together.tally.loss, alone.tally.loss, 1e-2 * alone.tally.loss);
  return std::ranges::all_of(alone.weights, [&](const auto& entry) {
    const auto& [name, tensor] = entry;
    return distance(tensor.values, together.weights.at(name).values) <=
           1e-3 * distance(tensor.values, start.at(name).values) + 1e-5;
  });
}

TEST(Workers, AllReduceGivesOneWorkersResult) {
  std::vector<int> differing;
  for (int seed = 0; seed < kCases; ++seed) {
    const Case test_case = reference::random_case(seed);
    if (!agree(test_case, train_on_cpus(test_case, {.workers = 2 + seed % 4})))
      differing.push_back(seed);
  }
  EXPECT_THAT(differing, ::testing::SizeIs(::testing::Le(1)));
}

TEST(Workers, PipelinesGiveOneWorkersResult) {
  std::vector<int> differing;
  int tried = 0;
  for (int seed = 0; seed < kCases; ++seed) {
    const Case test_case = reference::random_case(seed);
    const CaseLearner probe(test_case, {.batch_size = 1});
    const int stages =
        std::min<int>(2 + seed % 3, static_cast<int>(probe.learner->pieces().size()));
    if (stages < 2) continue;
    // Batch norm has one worker's statistics only if the batch stays whole.
    const bool normalises = std::ranges::any_of(
        probe.network.parameters, [](const Parameter& one) { return !one.trainable(); });
    const ParallelSettings settings{.micro_batches = normalises ? 1 : 1 + seed % 7};
    ++tried;
    if (!agree(test_case,
               train_on_cpus(test_case, {settings, stages * (1 + seed / 3 % 2), stages})))
      differing.push_back(seed);
  }
  EXPECT_GT(tried, kCases / 2);
  EXPECT_THAT(differing, ::testing::SizeIs(::testing::Le(1)));
}

}  // namespace
}  // namespace paceline
