#include <gmock/gmock.h>

#include <cmath>

#include "api/runtime.h"
#include "paceline/paceline.h"
#include "support/run_error.h"
#include "support/toy_project.h"

namespace paceline::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class ApiTest : public ::testing::Test {
 protected:
  RecipeSource recipe(const std::vector<std::string>& overrides = {}) const {
    return {project_ / "toy.toml", overrides, data_};
  }

  ToyProject project_;
  std::string data_ = project_ / "data";
};

TEST_F(ApiTest, ALoadedModelScoresAndPredictsAsTheRunReported) {
  const TrainResult result = train(recipe({"data.pad=1"}), {.out = project_ / "out"});
  Model model(result.run_dir);
  EXPECT_THAT(model.classes(), ElementsAre("3", "5", "7"));
  const Evaluation evaluation = model.evaluate(data_);
  EXPECT_EQ(evaluation.accuracy, 1);
  EXPECT_NEAR(evaluation.loss, result.test.value().loss, 1e-6);

  const Predictions predictions = model.predict(data_);
  ASSERT_EQ(predictions.labels.size(), 30);
  double loss = 0;
  for (int sample = 0; sample < 30; ++sample) {
    EXPECT_EQ(predictions.labels[sample], sample % 3);
    loss -= std::log(predictions.probabilities[3 * sample + sample % 3]) / 30;
  }
  EXPECT_NEAR(loss, evaluation.loss, 1e-6);
}

TEST_F(ApiTest, TheCallbackFollowsTheRun) {
  std::vector<Progress> seen;
  const TrainResult result =
      train(recipe(), {.out = project_ / "out",
                       .on_progress = [&](const Progress& progress) { seen.push_back(progress); }});
  ASSERT_EQ(seen.size(), 5);
  EXPECT_TRUE(seen.back().ends_run);
  EXPECT_EQ(seen.back().step, 40);
  EXPECT_EQ(seen.back().epoch_loss, result.train_loss);
  EXPECT_EQ(seen.back().train_seconds, result.train_seconds);
  EXPECT_LT(seen.back().epoch_loss, seen.front().epoch_loss);
}

TEST_F(ApiTest, AnExceptionFromTheCallbackEndsTheRun) {
  const auto stop = [](const Progress&) { throw std::domain_error("enough"); };
  EXPECT_THROW(train(recipe(), {.out = project_ / "out", .on_progress = stop}), std::domain_error);
  EXPECT_FALSE(project_.has("out/model.safetensors"));
}

TEST_F(ApiTest, TheSavedModelIsTheOneThatValidatedBest) {
  // Its labels are shifted by one class, so learning makes it worse.
  write_toy_split(project_, "shifted/train", 3);
  project_.write("shifted/train-labels-idx1-ubyte", idx_file<uint8_t>({3}, {5, 7, 3}));
  const std::string shifted = project_ / "shifted";
  const TrainResult result =
      train(recipe({"data.validation=" + shifted}), {.out = project_ / "out"});
  EXPECT_LT(result.best_step, result.steps);
  Model model(result.run_dir);
  EXPECT_NEAR(model.evaluate(shifted).loss, result.validation.value().loss, 1e-5);
  EXPECT_NEAR(model.evaluate(data_).loss, result.test.value().loss, 1e-6);
}

TEST_F(ApiTest, TheTestSplitDoesNotChangeTheModel) {
  train(recipe({"data.validation=30"}), {.out = project_ / "a"});
  write_toy_split(project_, "data/t10k", 9);
  train(recipe({"data.validation=30"}), {.out = project_ / "b"});
  EXPECT_EQ(project_.read("a/model.safetensors"), project_.read("b/model.safetensors"));
}

TEST_F(ApiTest, InitGoesOnWhereARunEnded) {
  // Without momentum, shuffling or dropout, the weights are all that one epoch leaves the next.
  const auto plain = [&](const std::string& epochs) {
    return recipe({"optimizer.momentum=0", "data.sampler=in_order", "model.layers.4.rate=0",
                   "train.epochs=" + epochs});
  };
  train(plain("1"), {.out = project_ / "first"});
  train(plain("1"), {.out = project_ / "second", .init = project_ / "first"});
  train(plain("2"), {.out = project_ / "both"});
  EXPECT_EQ(project_.read("second/model.safetensors"), project_.read("both/model.safetensors"));
}

TEST_F(ApiTest, InspectCountsParametersOperationsAndSamples) {
  const Inspection found = inspect(recipe({"data.validation=30"}));
  EXPECT_EQ(found.network.value().parameters, 4 * 9 + 4 + 2 * 4 + 36 * 3 + 3);
  EXPECT_EQ(found.network->flops, 2 * (36 * 4 * 9 + 36 * 3));
  EXPECT_THAT(found.network->layers.at(3).output, ElementsAre(4, 3, 3));
  ASSERT_EQ(found.data.value().splits.size(), 3);
  EXPECT_THAT(found.data->splits[0].counts, ElementsAre(40, 40, 40));
  EXPECT_EQ(found.data->splits[1].samples, 30);
}

TEST_F(ApiTest, BenchAddsUp) {
  const BenchResult result = bench(recipe(), {.warmup_seconds = 0, .seconds = 0});
  EXPECT_EQ(result.warmup_steps, 0);
  EXPECT_EQ(result.steps, 10);
  EXPECT_DOUBLE_EQ(result.samples_per_second, 150 / result.seconds);
  const TrainResult trained = train(recipe({"train.epochs=1"}), {.out = project_ / "out"});
  EXPECT_EQ(result.loss, trained.train_loss);
  double shares = 0;
  for (const OpSpeed& op : result.ops) shares += op.step_share;
  EXPECT_NEAR(shares, 1, 1e-9);
}

TEST(Api, ExplainsRunningOutOfMemory) {
  EXPECT_THAT(run_error_of([] { explain_bad_alloc("knitting", [] { throw std::bad_alloc(); }); }),
              HasSubstr("out of memory while knitting"));
}

}  // namespace
}  // namespace paceline::testing
