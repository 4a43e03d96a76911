// Several workers against one, on the CPU engine and random architectures.

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "comm/simulation.h"
#include "cpu/paths.h"
#include "parallel/ensemble.h"

namespace paceline {
namespace {

using reference::Case;
using testing::CaseLearner;
using testing::distance;

constexpr int kCases = 80;

struct Result {
  Tensors weights;
  Tally tally;
};

Result train_alone(const Case& test_case) {
  const CaseLearner engine(test_case, testing::options_for(test_case, 1));
  const Tally tally = total_of(engine.learner->train(engine.steps));
  return {engine.weights(), tally};
}

Result train_together(const Case& test_case, const ParallelSettings& settings, int workers,
                      int stages) {
  Result result;
  simulate_workers(workers, {}, [&](Communicator& peers) {
    cpu::Options options =
        testing::options_for(test_case, 1 + static_cast<int>(test_case.seed % 2));
    options.batch_size = largest_part(settings, workers, stages, test_case.batch_size, 1);
    const CaseLearner engine(test_case, options);
    Ensemble ensemble({settings, peers, *engine.learner, engine.optimizer, stages});
    const Tally tally = total_of(ensemble.train(engine.steps));
    const Tensors weights = ensemble.unpack(ensemble.weights());
    if (peers.rank() == workers - 1) result = {weights, tally};
  });
  return result;
}

/// A ReLU or a pool that rounding flips gives other weights, so a test allows for one such case.
bool agree(const Case& test_case, const Result& together) {
  const Result alone = train_alone(test_case);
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
    if (!agree(test_case, train_together(test_case, {}, 2 + seed % 4, 1)))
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
    if (!agree(test_case, train_together(test_case, settings, stages * (1 + seed / 3 % 2), stages)))
      differing.push_back(seed);
  }
  EXPECT_GT(tried, kCases / 2);
  EXPECT_THAT(differing, ::testing::SizeIs(::testing::Le(1)));
}

}  // namespace
}  // namespace paceline
