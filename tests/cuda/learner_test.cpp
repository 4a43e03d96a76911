#include <gmock/gmock.h>

#include "cpu/learner_checks.h"
#include "cuda/test_cards.h"
#include "support/input_error.h"

namespace paceline {
namespace {

using reference::Case;
using testing::card_options;
using testing::CaseLearner;
using ::testing::HasSubstr;
using testing::on;
using testing::test_card;
using testing::two_feature_case;

/// Its full batches again and again, at other places of the epoch, then its last steps.
Case long_case(int seed, int steps) {
  Case test_case = reference::random_case(seed);
  std::vector<reference::CaseStep> more;
  for (int step = 0; step < steps; ++step) {
    more.push_back(test_case.steps[step % 2]);
    more.back().position += step;
    more.back().rate_factor = 0.5 / (1 + step);
  }
  test_case.steps.insert(test_case.steps.begin(), more.begin(), more.end());
  return test_case;
}

std::vector<double> losses_of(const std::vector<Tally>& tallies) {
  std::vector<double> losses;
  losses.reserve(tallies.size());
  for (const Tally& tally : tallies) losses.push_back(tally.loss);
  return losses;
}

TEST(CardLearner, GivesTheSameBytesHoweverTheStepsAreCalledAndWhereverTheDataIs) {
  using Drive = std::function<std::vector<Tally>(const CaseLearner&)>;
  const Drive at_once = [](const CaseLearner& engine) {
    return engine.learner->train(engine.steps);
  };
  const Drive through_the_host = [](const CaseLearner& engine) {
    return engine.learner->Learner::train(engine.steps);
  };
  const Drive with_a_look_between = [](const CaseLearner& engine) {
    std::vector<Tally> tallies = engine.learner->train(std::span(engine.steps).first(3));
    engine.weights();
    for (const Tally& tally : engine.learner->train(std::span(engine.steps).subspan(3)))
      tallies.push_back(tally);
    return tallies;
  };
  for (int seed = 0; seed < 12; ++seed) {
    const Case test_case = long_case(seed, 7);
    const auto result = [&](const Drive& drive, int replay_steps, bool resident) {
      cuda::Options options = card_options(test_case, seed % 2 == 0);
      options.precision = seed % 4 == 0 ? Precision::kBf16 : Precision::kFp32;
      options.replay_steps = replay_steps;
      options.lasting_data = {&test_case.data};
      options.tuning.resident_share = resident ? 0.5 : 0;
      const CaseLearner engine(test_case, on(test_card(), test_case, options));
      const std::vector<double> losses = losses_of(drive(engine));
      return std::pair(losses, engine.weights());
    };
    const auto wanted = result(at_once, 1, true);
    EXPECT_TRUE(result(at_once, 3, false) == wanted) << seed;
    EXPECT_TRUE(result(with_a_look_between, 32, true) == wanted) << seed;
    EXPECT_TRUE(result(through_the_host, 32, true) == wanted) << seed;
  }
}

/// A net with dropout and batch norm, trained by Adam, on 64 samples a step.
Case steady_case(int steps) {
  Case test_case = two_feature_case({{.type = LayerType::kDense, .outputs = 50},
                                     {.type = LayerType::kBatchNorm},
                                     {.type = LayerType::kDropout},
                                     {.type = LayerType::kDense, .outputs = 2}},
                                    std::vector<float>(64, 1));
  test_case.optimizer.type = OptimizerType::kAdam;
  test_case.steps.resize(steps, test_case.steps.front());
  return test_case;
}

TEST(CardLearner, ReplaysWholeRunsOfStepsAndLeavesAllElseOnTheCard) {
  const Case test_case = steady_case(96);
  const auto card = testing::host_card();
  const CaseLearner engine(
      test_case, on(card, test_case, {.batch_size = 64, .lasting_data = {&test_case.data}}));
  dynamic_cast<cuda::CardLearner&>(*engine.learner).rehearse(engine.steps.front());
  card->usage = {};
  const std::vector<float> state(engine.optimizer.state(0).begin(),
                                 engine.optimizer.state(0).end());
  engine.learner->train(engine.steps);

  EXPECT_EQ(card->usage.launches, 0);
  EXPECT_EQ(card->usage.captures, 0);
  EXPECT_EQ(card->usage.replays, 3);
  EXPECT_EQ(card->usage.waits, 3);
  EXPECT_LT(card->usage.uploaded_bytes, 96 * (64 * sizeof(cuda::SampleRecord) + 200));
  EXPECT_EQ(card->usage.downloaded_bytes, 96 * 64 * sizeof(cuda::SampleResult));
  EXPECT_TRUE(std::ranges::equal(engine.optimizer.state(0), state));
  engine.weights();
  EXPECT_FALSE(std::ranges::equal(engine.optimizer.state(0), state));
}

TEST(CardLearner, KeepsTheDataOnTheCardOnlyIfThatLeavesRoomForTheOptimizer) {
  const Case test_case = two_feature_case(
      {{.type = LayerType::kDense, .outputs = 200'000}, {.type = LayerType::kDense, .outputs = 2}},
      {1, 2});
  const cuda::Options options{
      .batch_size = 2, .lasting_data = {&test_case.data}, .tuning = {.inference_values = 1}};
  const PlanSummary plan = cuda::summarise_plan(CaseLearner::network_of(test_case, false), options);
  const auto uploaded_with = [&](double spare_bytes) {
    const auto card = testing::host_card({.bytes = plan.card_bytes + spare_bytes});
    const CaseLearner engine(test_case, on(card, test_case, options));
    return card->usage.uploaded_bytes;
  };
  EXPECT_EQ(uploaded_with(1e9) - uploaded_with(2 * plan.gradient_bytes),
            2 * test_case.data.sample_bytes());
}

TEST(CardLearner, TakesFiveLaunchesForAStepOfSoftmaxRegression) {
  const Case test_case = two_feature_case({{.type = LayerType::kDense, .outputs = 2}}, {1, 2});
  const auto card = testing::host_card();
  const CaseLearner engine(test_case, on(card, test_case, {.batch_size = 2}));
  engine.learner->train(engine.steps);
  EXPECT_EQ(card->usage.launches, 5);
}

TEST(CardLearner, SeesWeightsAndStateThatTheHostHasChanged) {
  const Case test_case = steady_case(3);
  cuda::Options options = card_options(test_case, true);
  options.precision = Precision::kBf16;
  const CaseLearner engine(test_case, on(test_card(), test_case, options));
  engine.learner->train(engine.steps);
  const Tensors first = engine.weights();

  engine.learner->pack(reference::random_tensors(test_case), engine.learner->weights());
  for (const int slot : {0, 1}) std::ranges::fill(engine.optimizer.state(slot), 0);
  std::vector<float> logits(2);
  engine.learner->infer(test_case.data, std::array{0U}, logits);
  engine.learner->train(engine.steps);
  EXPECT_TRUE(engine.weights() == first);
}

CaseLearner plain_learner(const Case& test_case) {
  return {test_case, on(test_card(), test_case, {.batch_size = test_case.batch_size})};
}

TEST(CardLearner, LossIsExactForHugeLogitsAndShowsThoseThatAreNotFinite) {
  testing::expect_exact_or_unbounded_loss(plain_learner);
}

TEST(CardLearner, TakesTheFirstOfEqualLogitsForItsGuess) {
  for (const int terms_per_thread : {1, 2}) {
    const cuda::Options options{.batch_size = 5, .tuning = {.terms_per_thread = terms_per_thread}};
    testing::expect_right_guesses([&](const Case& test_case) {
      return CaseLearner(test_case, on(test_card(), test_case, options));
    });
  }
}

TEST(CardLearner, BatchNormKeepsASmallVarianceBesideALargeMean) {
  testing::expect_small_variance_beside_large_mean(plain_learner);
}

TEST(CardLearner, ProfileCountsEachOpsProducts) {
  const Case test_case = steady_case(2);
  const CaseLearner engine(test_case, on(test_card(), test_case, {.batch_size = 64}));
  std::map<std::string, double> flops;
  for (const OpProfile& op : engine.learner->profile(engine.steps)) flops[op.name] = op.flops;
  constexpr double kForward = 2 * 2 * 64 * 100;
  EXPECT_EQ(flops.at("forward 0 dense (direct)"), kForward);
  EXPECT_EQ(flops.at("backward 0 dense (direct)"), kForward);
  EXPECT_EQ(flops.at("backward 3 dense (direct)"), 2 * kForward);
  EXPECT_EQ(flops.at("update"), 0);
}

Network conv_net(int filters) {
  return resolve_network(
      {.layers = {{.type = LayerType::kConv, .outputs = filters, .window = {3, 3}},
                  {.type = LayerType::kConv, .outputs = 64, .window = {3, 3}},
                  {.type = LayerType::kDense, .outputs = 100},
                  {.type = LayerType::kDense, .outputs = 10}}},
      {1, 28, 28}, 10);
}

TEST(CardPlan, GivesTheLibrariesTheLargeLayersThatAreNotThin) {
  const PlanSummary plan =
      cuda::summarise_plan(conv_net(32), {.batch_size = 256, .precision = Precision::kBf16});
  EXPECT_THAT(
      plan.phases.at(0).ops,
      ::testing::IsSupersetOf({"forward 0 conv (direct)", "forward 1 conv (cuDNN, bf16)",
                               "backward 3 dense (cuBLASLt, bf16)", "forward 4 dense (direct)"}));
  // The values and gradients of the two convs.
  EXPECT_GT(plan.card_bytes, 256 * 4 * (26 * 26 * 32 + 24 * 24 * 64));
}

TEST(CardPlan, RefusesArraysThatAnIntCannotIndex) {
  EXPECT_THAT(
      testing::input_error_of([] { cuda::summarise_plan(conv_net(4096), {.batch_size = 1024}); }),
      HasSubstr("smaller batch size"));
  const Network wide = resolve_network({.layers = {{.type = LayerType::kDense, .outputs = 45'000}}},
                                       Shape::features(45'000), 0);
  EXPECT_THAT(testing::input_error_of([&] { cuda::summarise_plan(wide, {}); }),
              HasSubstr("on a card, a model can have at most"));
}

}  // namespace
}  // namespace paceline
