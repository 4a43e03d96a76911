#include <gmock/gmock.h>

#include <cmath>

#include "data/sampler.h"
#include "recipe/recipe.h"
#include "support/input_error.h"
#include "support/run_error.h"
#include "support/scripted_learner.h"
#include "train/loop.h"

namespace paceline::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

Network network_of(const std::string& layers, int features = 4) {
  return resolve_network(parse_model("layers = [" + layers + "]", "test"),
                         Shape::features(features), 0);
}

constexpr const char* kDense = R"({ type = "dense", units = 2 })";
constexpr const char* kNormed = R"({ type = "dense", units = 2 }, { type = "batch_norm" })";

TEST(Pace, UsesTheShortLastBatch) {
  const Pace pace = choose_pace({.epochs = 3, .batch_size = 64}, 65, network_of(kDense));
  EXPECT_EQ(pace.by_epoch.at(0).samples, 65);
  EXPECT_EQ(pace.steps, 6);
  EXPECT_EQ(pace.epochs, 3);
}

TEST(Pace, StepsDecideAndTheBatchIsCapped) {
  const Pace pace =
      choose_pace({.epochs = 3, .steps = 7, .batch_size = 64}, 10, network_of(kDense));
  EXPECT_EQ(pace.largest_batch, 10);
  EXPECT_EQ(pace.steps, 7);
  EXPECT_EQ(pace.epochs, 7);
}

TEST(Pace, KeepsALoneSampleFromBatchNorm) {
  const Network network = network_of(kNormed);
  EXPECT_EQ(choose_pace({.batch_size = 64}, 65, network).by_epoch.at(0).samples, 64);
  EXPECT_EQ(choose_pace({.batch_size = 64}, 66, network).by_epoch.at(0).samples, 66);
  EXPECT_THAT(input_error_of([&] { choose_pace({.batch_size = 1}, 65, network); }),
              HasSubstr("train.batch_size is 1"));
  EXPECT_THAT(input_error_of([&] { choose_pace({.batch_size = 8}, 1, network); }),
              HasSubstr("training split has 1"));
}

TEST(Pace, AddsUpEpochsOfDifferentBatchSizes) {
  TrainSettings settings{.epochs = 4};
  settings.batch_size.changes = {{0, 2}, {2, 4}, {9, 7}};
  const Pace by_epochs = choose_pace(settings, 10, network_of(kDense));
  EXPECT_EQ(by_epochs.steps, 5 + 5 + 3 + 3);
  EXPECT_EQ(by_epochs.samples, 40);
  EXPECT_EQ(by_epochs.largest_batch, 7);
  settings.steps = 12;
  const Pace by_steps = choose_pace(settings, 10, network_of(kDense));
  EXPECT_EQ(by_steps.epochs, 3);
  EXPECT_EQ(by_steps.samples, 28);
}

TEST(Pace, ChunksShrinkAsStepsGrow) {
  const int64_t tiny =
      choose_pace({.batch_size = 1}, 9, network_of(kDense)).by_epoch.at(0).chunk_steps;
  EXPECT_THAT(tiny, AllOf(::testing::Gt(1000), ::testing::Lt(10000)));
  const Network large = network_of(R"({ type = "dense", units = 4096 })", 4096);
  EXPECT_EQ(choose_pace({.batch_size = 512}, 512, large).by_epoch.at(0).chunk_steps, 1);
}

class Recorder : public Observer {
 public:
  explicit Recorder(std::vector<Progress>& seen) : seen_(seen) {}
  void observe(const Progress& progress) override { seen_.push_back(progress); }

 private:
  std::vector<Progress>& seen_;
};

/// Ten samples in batches of 4, 4 and 2, and two more for validation.
class LoopTest : public ::testing::Test {
 protected:
  LoopTest() {
    settings_.optimizer.learning_rate = 1;
    settings_.train.batch_size = 4;
  }

  /// Trains up to step number `steps`, and does not conclude.
  StopReason advance(int64_t steps, int64_t chunk_steps = 2) {
    settings_.train.steps = steps;
    Pace pace = choose_pace(settings_.train, 10, network_of(kDense));
    for (auto& [first, epoch] : pace.by_epoch.changes) epoch.chunk_steps = chunk_steps;
    optimizer_.emplace(settings_.optimizer, 1);
    job_.emplace(Job{settings_,
                     pace,
                     {2},
                     {&data_, train_rows_},
                     {&data_, validation_rows_},
                     learner_,
                     *optimizer_});
    return run_training(*job_, state_, observers_, [&] { return interruption_; });
  }

  StopReason run(int64_t steps, int64_t chunk_steps = 2) {
    const StopReason reason = advance(steps, chunk_steps);
    kept_ = conclude_training(*job_, state_, observers_);
    return reason;
  }

  /// Validates on loss, after each epoch of three steps, with one loss after the other.
  void validate_to_losses(std::vector<double> losses) {
    settings_.train.monitor = Monitor::kLoss;
    validation_rows_ = {10};
    learner_.logits = [this, losses = std::move(losses)](float, uint32_t) {
      const double loss = losses.at(learner_.batches.size() / 3 - 1);
      return std::vector<float>{0, static_cast<float>(std::log(std::expm1(loss)))};
    };
  }

  std::vector<double> rates_by_epoch() const {
    std::vector<double> rates;
    for (const Progress& progress : seen_) {
      if (progress.ends_epoch) rates.push_back(progress.learning_rate);
    }
    return rates;
  }

  /// After step s, validation sample 10 gets the logit margins[s][0] for its class, and 11 the
  /// other.
  void validate_with(std::map<float, std::array<float, 2>> margins) {
    validation_rows_ = {10, 11};
    learner_.logits = [margins = std::move(margins)](float weight, uint32_t row) {
      return std::vector<float>{margins.at(weight)[row % 2], 0};
    };
  }

  Settings settings_;
  Dataset data_{.size = 12, .labels = std::vector<int32_t>(12)};
  Rows train_rows_{0, 1, 2, 3, 4, 5, 6, 7, 8, 9};
  Rows validation_rows_;
  ScriptedLearner learner_;
  TrainingState state_;
  std::vector<Progress> seen_;
  Recorder recorder_{seen_};
  std::vector<Observer*> observers_{&recorder_};
  std::optional<Optimizer> optimizer_;
  std::optional<Job> job_;
  std::optional<StopReason> interruption_;
  std::optional<Evaluation> kept_;
};

TEST_F(LoopTest, FeedsEachEpochInTheSamplersOrder) {
  settings_.seed = 5;
  run(6);
  std::array<Rows, 2> fed;
  for (const ScriptedLearner::Seen& batch : learner_.batches) {
    Rows& rows = fed.at(batch.epoch);
    EXPECT_EQ(batch.position, std::ssize(rows));
    EXPECT_EQ(batch.rows.size(), batch.position == 8 ? 2 : 4);
    rows.insert(rows.end(), batch.rows.begin(), batch.rows.end());
  }
  for (const int epoch : {0, 1}) {
    EXPECT_EQ(fed[epoch], epoch_order(SamplerType::kShuffle, 5, epoch, train_rows_, data_.labels));
  }
  EXPECT_EQ(state_.position.samples, 20);
}

TEST_F(LoopTest, ReportsMeansOverSamplesOfTheCurrentEpoch) {
  learner_.loss = [](float weight) { return weight; };
  run(4);
  ASSERT_EQ(seen_.size(), 4);
  EXPECT_FALSE(seen_[0].ends_epoch);
  EXPECT_TRUE(seen_[1].ends_epoch);
  EXPECT_EQ(seen_[1].recent_loss, 2);
  EXPECT_DOUBLE_EQ(seen_[1].epoch_loss, (4 * 0 + 4 * 1 + 2 * 2) / 10.0);
  EXPECT_DOUBLE_EQ(seen_[1].epoch_accuracy.value(), 0.3);
  EXPECT_FALSE(seen_[2].ends_epoch);
  EXPECT_TRUE(seen_[3].ends_epoch && seen_[3].ends_run);
  EXPECT_EQ(seen_[2].epoch, 2);
  EXPECT_EQ(seen_[2].epoch_loss, 3);
  EXPECT_EQ(state_.epoch_sums.samples, 4);
}

TEST_F(LoopTest, FollowsTheSchedule) {
  settings_.schedule.type = ScheduleType::kLinear;
  run(4);
  EXPECT_EQ(learner_.weight[0], 1 + 0.75 + 0.5 + 0.25);
  EXPECT_EQ(seen_.back().learning_rate, 0.25);
}

TEST_F(LoopTest, GoesOnFromAStateInMidEpoch) {
  advance(4);
  run(6);
  const Rows order = epoch_order(SamplerType::kShuffle, 0, 1, train_rows_, data_.labels);
  ASSERT_EQ(learner_.batches.size(), 6);
  EXPECT_THAT(learner_.batches.back().rows, ElementsAre(order[8], order[9]));
  EXPECT_EQ(state_.epoch_sums.samples, 10);
}

TEST_F(LoopTest, KeepsTheBestModelByAccuracyThenLoss) {
  validate_with({{3, {9, -0.01}}, {6, {0.1, 0.1}}, {9, {0.2, 0.2}}, {10, {9, -0.01}}});
  run(10);
  ASSERT_TRUE(state_.best);
  EXPECT_EQ(state_.best->step, 9);
  EXPECT_EQ(kept_.value().accuracy, 1);
  EXPECT_EQ(learner_.weight[0], 9);
  EXPECT_EQ(seen_.back().validation.value().accuracy, 0.5);
}

TEST_F(LoopTest, KeepsTheBestByLossOrTheLastIfAsked) {
  validate_with({{3, {9, -0.01}}, {6, {0.1, 0.1}}});
  settings_.train.monitor = Monitor::kLoss;
  run(6);
  EXPECT_EQ(learner_.weight[0], 3);

  state_ = {};
  learner_.weight = {0};
  settings_.train.keep = Keep::kLast;
  run(6);
  EXPECT_EQ(learner_.weight[0], 6);
  EXPECT_EQ(kept_.value().accuracy, 1);
}

TEST_F(LoopTest, ValidatesAtItsIntervalAndAtTheEnd) {
  validation_rows_ = {10};
  const auto validated_steps = [&](Interval every) {
    state_ = {};
    seen_.clear();
    settings_.train.validate_every = every;
    run(13);
    std::vector<int64_t> steps;
    for (const Progress& progress : seen_) {
      if (progress.validation) steps.push_back(progress.step);
    }
    return steps;
  };
  EXPECT_THAT(validated_steps({Interval::Unit::kSteps, 4}), ElementsAre(4, 8, 12, 13));
  EXPECT_THAT(validated_steps({Interval::Unit::kEpochs, 2}), ElementsAre(6, 12, 13));
  EXPECT_THAT(validated_steps({}), ElementsAre(13));
}

TEST_F(LoopTest, CutsTheRateOnAPlateauAsPyTorchDoes) {
  settings_.schedule = {
      .type = ScheduleType::kPlateau, .factor = 0.5, .patience = 1, .threshold = 0.1};
  // 0.88 is a gain on 1 though not on 0.95, and 0.85 is none on 0.88.
  validate_to_losses({1, 0.95, 0.88, 2, 0.85, 2, 2, 2});
  run(24);
  EXPECT_THAT(rates_by_epoch(), ElementsAre(1, 1, 1, 1, 1, 0.5, 0.5, 0.25));
}

TEST_F(LoopTest, HalvesTheRateAndStopsAtAFloorAsCntkDoes) {
  settings_.schedule = {.type = ScheduleType::kPlateau,
                        .factor = 0.5,
                        .patience = 0,
                        .threshold = 0.05,
                        .compare_with = Baseline::kPrevious,
                        .stop_below = 0.25};
  // 1.5 is a gain on the 2 before it, though it is not the best.
  validate_to_losses({1, 2, 1.5, 1.45, 1, 1});
  EXPECT_EQ(run(99), StopReason::kRateFloor);
  EXPECT_THAT(rates_by_epoch(), ElementsAre(1, 1, 0.5, 0.5, 0.25, 0.25));
  EXPECT_EQ(advance(99), StopReason::kRateFloor) << "a resumed run must not train on";
  EXPECT_EQ(learner_.batches.size(), 18);
}

TEST_F(LoopTest, StopsWhenPatienceHasPassedSinceTheLastGain) {
  settings_.early_stopping = {.patience = {Interval::Unit::kEpochs, 2}, .threshold = 0.1};
  validate_to_losses({1, 2, 0.8, 0.79, 0.78});
  EXPECT_EQ(run(99), StopReason::kPatience);
  EXPECT_EQ(state_.position.step, 15);
  EXPECT_EQ(state_.best.value().step, 15);
}

TEST_F(LoopTest, GrowsItsPatienceAsTheanoDoes) {
  settings_.early_stopping = {.patience = {Interval::Unit::kSteps, 10}, .patience_increase = 2};
  // The gain at step 12 comes just in time, and gives the run until step 24.
  validate_to_losses({1, 2, 2, 0.9, 2, 2, 2, 2});
  EXPECT_EQ(run(99), StopReason::kPatience);
  EXPECT_EQ(state_.position.step, 24);
}

TEST_F(LoopTest, ChangesTheBatchSizeWithTheEpoch) {
  settings_.train.batch_size.changes[1] = 7;
  run(6);
  std::vector<size_t> sizes;
  sizes.reserve(learner_.batches.size());
  for (const ScriptedLearner::Seen& batch : learner_.batches) sizes.push_back(batch.rows.size());
  EXPECT_THAT(sizes, ElementsAre(4, 4, 2, 7, 3, 7));
}

TEST_F(LoopTest, ReportsTheConfusionOfEachSampleOnce) {
  settings_.data.sampler = SamplerType::kInOrder;
  settings_.train.confusion_every = {Interval::Unit::kSteps, 4};
  data_.labels[9] = 1;
  run(5);
  std::vector<Confusion> reported;
  for (const Progress& progress : seen_) {
    if (progress.confusion) reported.push_back(*progress.confusion);
  }
  EXPECT_THAT(reported, ElementsAre(Confusion{{7, 6}, {0, 1}}, Confusion{{2, 2}, {0, 0}}));
}

TEST_F(LoopTest, ThinsTheCurveOutButLosesNoSample) {
  learner_.loss = [](float weight) { return weight; };
  run(3001, 50);
  int64_t points = 0;
  int64_t samples = 0;
  double loss = 0;
  for (const Progress& progress : seen_) {
    for (const CurvePoint& point : progress.curve) {
      loss += point.loss * static_cast<double>(point.samples - samples);
      samples = point.samples;
      ++points;
    }
  }
  double expected = 0;
  for (int step = 0; step < 3001; ++step) expected += step * (step % 3 == 2 ? 2 : 4);
  EXPECT_EQ(points, 199 + 3 * 100 + 88 + 1);
  EXPECT_NEAR(loss, expected, 1e-3);
}

TEST_F(LoopTest, AnInterruptionLetsOneChunkRunAndNeverHidesTheEnd) {
  interruption_ = StopReason::kTimeLimit;
  EXPECT_EQ(advance(3), StopReason::kTimeLimit);
  EXPECT_EQ(state_.position.step, 2);
  EXPECT_EQ(advance(3), StopReason::kSteps);
}

TEST_F(LoopTest, ValidatesTheStartingWeightsOfAnEmptyRun) {
  validate_with({{0, {1, -1}}});
  run(0);
  EXPECT_TRUE(learner_.batches.empty());
  EXPECT_EQ(kept_.value().accuracy, 0.5);
}

TEST_F(LoopTest, StopsAtALossThatIsNotFinite) {
  learner_.loss = [](float weight) { return weight == 4 ? NAN : 1; };
  EXPECT_THAT(run_error_of([&] { run(99); }),
              AllOf(HasSubstr("at step 5"), HasSubstr("optimizer.learning_rate")));
  EXPECT_EQ(seen_.back().step, 3);
}

TEST_F(LoopTest, StopsAtAWeightThatIsNotFiniteThoughTheLossIs) {
  settings_.optimizer.learning_rate = 2e38;
  EXPECT_THAT(run_error_of([&] { run(99); }), HasSubstr("0.weight is not finite after step 3"));
}

TEST_F(LoopTest, StopsIfTheLastUpdateMakesTheOutputOverflow) {
  learner_.logits = [](float, uint32_t) { return std::vector<float>{INFINITY, 0}; };
  EXPECT_THAT(run_error_of([&] { run(1); }), HasSubstr("diverged: after step 1"));
}

}  // namespace
}  // namespace paceline::testing
