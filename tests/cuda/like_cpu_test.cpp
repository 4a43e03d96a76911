// What the reference trainer does not have is held against the CPU back end.

#include <gmock/gmock.h>

#include <numeric>

#include "cuda/test_cards.h"
#include "parallel/crew.h"

namespace paceline {
namespace {

using reference::Case;
using testing::card_options;
using testing::CaseLearner;
using testing::Crew;
using testing::distance;
using testing::on;
using testing::test_card;
using testing::Trained;

/// With no choice that rounding could tip.
Case smooth_case(int seed) {
  Case test_case = reference::random_case(seed);
  testing::smooth(test_case.model.layers);
  return test_case;
}

void expect_alike(const Case& test_case, const Trained& found, const Trained& wanted,
                  double tolerance = 1e-3) {
  const Tensors start = reference::random_tensors(test_case);
  SCOPED_TRACE(reference::describe(test_case));
  EXPECT_EQ(found.tally.samples, wanted.tally.samples);
  EXPECT_NEAR(found.tally.loss, wanted.tally.loss, tolerance * wanted.tally.loss + 1e-5);
  EXPECT_EQ(found.guesses, wanted.guesses);
  for (const auto& [name, tensor] : wanted.weights) {
    EXPECT_LE(distance(tensor.values, found.weights.at(name).values),
              tolerance * distance(tensor.values, start.at(name).values) + 1e-5)
        << name;
  }
}

/// What is added to a case.
struct Extras {
  AugmentSettings augment;
  std::vector<float> class_weights;
  std::optional<TargetScale> target;
  bool freezes = false;
};

Trained train(const Case& test_case, const Extras& extras, const testing::LearnerMaker& make) {
  const auto with_target = [&](Network network) {
    network.target = extras.target;
    return make(network);
  };
  CaseLearner engine(test_case, with_target, extras.freezes);
  std::vector<int32_t> guesses(extras.target ? 0 : engine.steps.front().batch.rows.size());
  engine.steps.front().batch.guesses = guesses;
  for (Step& step : engine.steps) {
    step.batch.class_weights = extras.class_weights;
    step.batch.stand_alone();
  }
  const Tally tally = total_of(engine.learner->train(engine.steps));
  return {engine.weights(), tally, guesses};
}

void expect_like_cpu(const Case& test_case, const Extras& extras, cuda::Options options,
                     const std::shared_ptr<cuda::Card>& card = test_card(),
                     double tolerance = 1e-3) {
  options.augment = extras.augment;
  const cpu::Options on_cpu{
      .batch_size = test_case.batch_size, .seed = test_case.seed, .augment = extras.augment};
  const Trained wanted = train(test_case, extras, [&](const Network& network) {
    return cpu::make_learner(network, test_case.preprocessing, on_cpu);
  });
  expect_alike(test_case, train(test_case, extras, on(card, test_case, options)), wanted,
               tolerance);
}

TEST(LikeCpu, WithAugmentation) {
  for (int seed = 0; seed < 16; ++seed) {
    const Case test_case = smooth_case(seed);
    if (test_case.data.shape.flat) continue;
    const AugmentSettings most{2, true, 10.0 * (seed % 4), 0.1 * (seed % 3)};
    expect_like_cpu(test_case, {.augment = most}, card_options(test_case, false));
  }
}

TEST(LikeCpu, WithClassWeights) {
  for (int seed = 0; seed < 12; ++seed) {
    Case test_case = smooth_case(seed);
    test_case.model.loss = Loss::kCrossEntropy;
    Extras extras{.class_weights = std::vector<float>(test_case.classes)};
    std::iota(extras.class_weights.begin(), extras.class_weights.end(), 0.5F);
    expect_like_cpu(test_case, extras, card_options(test_case, false));
  }
}

TEST(LikeCpu, WithFrozenLayers) {
  for (int seed = 0; seed < 12; ++seed) {
    const Case test_case = smooth_case(seed);
    expect_like_cpu(test_case, {.freezes = true}, card_options(test_case, seed % 2 == 0));
  }
}

Case regression_case(int seed) {
  Case test_case = smooth_case(seed);
  test_case.model.layers.push_back({.type = LayerType::kDense, .outputs = test_case.classes = 1});
  test_case.model.loss = Loss::kMse;
  test_case.model.label_smoothing = 0;
  for (const int32_t label : std::exchange(test_case.data.labels, {}))
    test_case.data.targets.push_back(1000 + 5 * static_cast<float>(label));
  return test_case;
}

constexpr TargetScale kTargetScale{1010, 30};

TEST(LikeCpu, InRegression) {
  for (int seed = 0; seed < 8; ++seed) {
    const Case test_case = regression_case(seed);
    expect_like_cpu(test_case, {.target = kTargetScale}, card_options(test_case, seed % 2 == 0));
  }
}

/// 96 images of 3x28x28 and so many classes, under a net with every kind of op.
Case large_case(int classes) {
  using enum LayerType;
  const Layer conv{.type = kConv, .outputs = 12, .window = {3, 3}, .padding = {1, 1}};
  Case test_case{.preprocessing = {{3, 28, 28}, 0, 255, {0.5, 0.5, 0.5}, {0.3, 0.3, 0.3}},
                 .classes = classes,
                 .model = {.layers = {conv,
                                      {.type = kTanh},
                                      {.type = kAvgPool, .window = {2, 2}, .stride = {2, 2}},
                                      {.type = kResidual, .layers = {conv, {.type = kBatchNorm}}},
                                      {.type = kGelu},
                                      {.type = kDropout},
                                      {.type = kDense, .outputs = 40},
                                      {.type = kDense, .outputs = classes}}},
                 .optimizer = {.learning_rate = 0.1, .momentum = 0.5, .clip_norm = 0.1},
                 .batch_size = 96};
  const auto bytes = std::make_shared<std::vector<uint8_t>>(96 * 3 * 28 * 28);
  const RandomKey key(0, RandomUse::kShuffle);
  for (size_t index = 0; index < bytes->size(); ++index) (*bytes)[index] = key.below(index, 256);
  test_case.data = {{3, 28, 28}, Element::kByte, 96, bytes->data(), bytes};
  for (int row = 0; row < 96; ++row) test_case.data.labels.push_back(row * 97 % classes);
  test_case.steps.resize(2, {all_rows(test_case.data)});
  return test_case;
}

TEST(LikeCpu, AtASizeThatFillsACard) {
  expect_like_cpu(large_case(10), {}, {.batch_size = 96});
  expect_like_cpu(large_case(9000), {}, {.batch_size = 96, .tuning = {.library_work = INFINITY}});
}

// Several workers.

constexpr int kSmallestPart = 2;

/// Always on host cards, since a real one is not one for each worker.
void expect_crew_like_cpus(const Case& test_case, const Crew& crew, bool joins = false,
                           Precision precision = Precision::kFp32) {
  const Trained wanted =
      train_together(test_case, crew, kSmallestPart, [&](Communicator&, int batch_size) {
        return [&, batch_size](const Network& network) {
          return cpu::make_learner(network, test_case.preprocessing,
                                   {.batch_size = batch_size, .seed = test_case.seed});
        };
      });
  const Trained found =
      train_together(test_case, crew, kSmallestPart, [&](Communicator& peers, int batch_size) {
        const auto card = testing::host_card({.number = static_cast<char>(peers.rank())});
        cuda::Options options = card_options(test_case, test_case.seed % 2 == 0);
        options.batch_size = batch_size;
        options.precision = precision;
        options.joined = joins && cuda::join_cards(*card, peers);
        EXPECT_EQ(options.joined, joins);
        return on(card, test_case, options);
      });
  expect_alike(test_case, found, wanted, precision == Precision::kBf16 ? 0.1 : 1e-3);
}

TEST(LikeCpus, WhenCardsSumByThemselvesEvenIfOneHasNoSamples) {
  for (int seed = 0; seed < 16; ++seed) {
    Case test_case = smooth_case(seed);
    // Of three workers, the first has one sample in both of these, and none in the last.
    for (const int samples : {3, 4, 2}) {
      reference::CaseStep step = test_case.steps.front();
      step.rows.resize(std::min(samples, test_case.batch_size));
      test_case.steps.push_back(step);
    }
    expect_crew_like_cpus(test_case, {.workers = 3}, /*joins=*/true);
  }
}

TEST(LikeCpus, UnderEveryStrategyThroughTheHost) {
  using enum StrategyType;
  for (int seed = 0; seed < 6; ++seed) {
    const Case test_case = smooth_case(seed);
    for (ParallelSettings settings : std::vector<ParallelSettings>{{},
                                                                   {.strategy = kParameterServer},
                                                                   {.strategy = kElastic},
                                                                   {.strategy = kBlockMomentum}}) {
      settings.period = 2;
      expect_crew_like_cpus(test_case, {settings});
    }
    expect_crew_like_cpus(test_case, {{.staleness = 1}});
  }
}

TEST(LikeCpus, InPipelines) {
  int tried = 0;
  for (int seed = 0; seed < 24; ++seed) {
    Case test_case = smooth_case(seed);
    const auto pieces = std::ssize(CaseLearner(test_case, {.batch_size = 1}).learner->pieces());
    const int stages = std::min(2 + seed % 3, static_cast<int>(pieces));
    if (stages < 2) continue;
    ++tried;
    const Crew crew{{.micro_batches = 1 + seed % 5}, stages * (1 + seed / 3 % 2), stages};
    expect_crew_like_cpus(test_case, crew);
    test_case.optimizer = {};
    if (seed % 4 == 0) expect_crew_like_cpus(test_case, crew, false, Precision::kBf16);
  }
  EXPECT_GT(tried, 12);
}

TEST(Cards, DoNotJoinIfTwoWorkersShareOne) {
  simulate_workers(3, {}, [](Communicator& peers) {
    EXPECT_FALSE(cuda::join_cards(
        *testing::host_card({.number = static_cast<char>(peers.rank() % 2)}), peers));
  });
}

// Quick enough for compute-sanitizer.

/// Stands for peers that have no samples.
class NoOthers final : public Reducer {
  void sum(std::span<double> /*values*/) override {}
  void ready(std::span<float> /*bucket*/) override {}
};

void run_small_cases(const std::shared_ptr<cuda::Card>& card) {
  using enum LayerType;
  Case test_case = large_case(10);
  std::vector<Layer>& layers = test_case.model.layers;
  layers[2].type = kMaxPool;
  layers.insert(layers.begin() + 5, {{.type = kAvgPool, .window = {3, 3}, .stride = {2, 2}},
                                     {.type = kFlatten},
                                     {.type = kBatchNorm}});
  test_case.batch_size = 6;
  for (reference::CaseStep& step : test_case.steps) step.rows.resize(6);
  for (const bool libraries : {false, true}) {
    cuda::Options options = card_options(test_case, libraries);
    options.tuning.terms_per_thread = 1;
    expect_like_cpu(test_case, {.augment = {2, true, 10, 0.1}}, options, card, 0.02);
    options.precision = Precision::kBf16;
    const CaseLearner engine(test_case, on(card, test_case, options));
    NoOthers no_others;
    EXPECT_NEAR(engine.learner->gradient(engine.steps.front().batch, &no_others).mean_loss(), 3, 2);
  }
  const Case regression = regression_case(0);
  expect_like_cpu(regression, {.target = kTargetScale}, card_options(regression, false), card);
}

TEST(SmallCases, TrainLikeTheCpu) {
  run_small_cases(test_card());
}

TEST(TheSmallCases, LaunchEveryKernelAndSumsThatSpanBlocks) {
  const auto card = testing::host_card();
  run_small_cases(card);
  EXPECT_EQ(card->usage.kernels.size(), std::variant_size_v<cuda::Kernel>);
  EXPECT_GE(card->usage.kernels_in_parts.size(), 5);
}

}  // namespace
}  // namespace paceline
