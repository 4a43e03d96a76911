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
  EXPECT_EQ(pace.epoch_samples, 65);
  EXPECT_EQ(pace.steps, 6);
  EXPECT_EQ(pace.epochs(), 3);
}

TEST(Pace, StepsDecideAndTheBatchIsCapped) {
  const Pace pace =
      choose_pace({.epochs = 3, .steps = 7, .batch_size = 64}, 10, network_of(kDense));
  EXPECT_EQ(pace.batch_size, 10);
  EXPECT_EQ(pace.steps, 7);
  EXPECT_EQ(pace.epochs(), 7);
}

TEST(Pace, KeepsALoneSampleFromBatchNorm) {
  const Network network = network_of(kNormed);
  EXPECT_EQ(choose_pace({.batch_size = 64}, 65, network).epoch_samples, 64);
  EXPECT_EQ(choose_pace({.batch_size = 64}, 66, network).epoch_samples, 66);
  EXPECT_THAT(input_error_of([&] { choose_pace({.batch_size = 1}, 65, network); }),
              HasSubstr("train.batch_size is 1"));
  EXPECT_THAT(input_error_of([&] { choose_pace({.batch_size = 8}, 1, network); }),
              HasSubstr("training split has 1"));
}

TEST(Pace, RefusesACountThatOverflows) {
  EXPECT_THAT(input_error_of([] {
                choose_pace({.epochs = INT64_MAX / 2, .batch_size = 1}, 3, network_of(kDense));
              }),
              HasSubstr("train.epochs"));
}

TEST(Pace, ChunksShrinkAsStepsGrow) {
  const int64_t tiny = choose_pace({.batch_size = 1}, 9, network_of(kDense)).chunk_steps;
  EXPECT_THAT(tiny, AllOf(::testing::Gt(1000), ::testing::Lt(10000)));
  const Network large = network_of(R"({ type = "dense", units = 4096 })", 4096);
  EXPECT_EQ(choose_pace({.batch_size = 512}, 512, large).chunk_steps, 1);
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
  LoopTest() { settings_.optimizer.learning_rate = 1; }

  void run(int64_t steps, int64_t chunk_steps = 2) {
    const Optimizer optimizer(settings_.optimizer, 1);
    std::vector<std::unique_ptr<Observer>> observers;
    observers.push_back(std::make_unique<Recorder>(seen_));
    run_training({settings_,
                  {4, 10, steps, chunk_steps},
                  2,
                  {&data_, train_rows_},
                  {&data_, validation_rows_},
                  learner_,
                  optimizer},
                 state_, observers);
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
  ASSERT_EQ(seen_.size(), 3);
  EXPECT_FALSE(seen_[0].ends_epoch);
  EXPECT_TRUE(seen_[1].ends_epoch);
  EXPECT_EQ(seen_[1].recent_loss, 2);
  EXPECT_DOUBLE_EQ(seen_[1].epoch_loss, (4 * 0 + 4 * 1 + 2 * 2) / 10.0);
  EXPECT_DOUBLE_EQ(seen_[1].epoch_accuracy, 0.3);
  EXPECT_TRUE(seen_[2].ends_epoch);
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
  run(4);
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
  EXPECT_EQ(state_.best->validation.accuracy, 1);
  EXPECT_EQ(learner_.weight[0], 9);
  EXPECT_EQ(seen_.back().validation.value().accuracy, 0.5);
}

TEST_F(LoopTest, ValidatesTheStartingWeightsOfAnEmptyRun) {
  validate_with({{0, {1, -1}}});
  run(0);
  EXPECT_TRUE(learner_.batches.empty());
  EXPECT_EQ(state_.best.value().validation.accuracy, 0.5);
}

TEST_F(LoopTest, StopsAtALossThatIsNotFinite) {
  learner_.loss = [](float weight) { return weight == 4 ? NAN : 1; };
  EXPECT_THAT(run_error_of([&] { run(99, 1); }),
              AllOf(HasSubstr("at step 5"), HasSubstr("optimizer.learning_rate")));
  EXPECT_EQ(seen_.size(), 4);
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
