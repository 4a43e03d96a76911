// Data in memory, callbacks and learners of one's own. tests/python has their many cases; these are
// what C++ alone can say, and what the sanitizers should see.

#include <gmock/gmock.h>

#include <future>

#include "paceline/paceline.h"
#include "support/input_error.h"

namespace paceline::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr const char* kRecipe = R"(
model.layers = [{ type = "conv", filters = 3, kernel = 2 }, { type = "dense", units = 2 }]
train = { epochs = 6, batch_size = 8 }
optimizer.learning_rate = 0.1
)";

class MemoryTest : public ::testing::Test {
 protected:
  MemoryTest() {
    for (int sample = 0; sample < 30; ++sample) {
      names_.emplace_back(sample % 2 == 0 ? "dark" : "light");
      for (int pixel = 0; pixel < 9; ++pixel) pixels_.push_back(sample % 2 * 200 + sample + pixel);
    }
    pixels_.shrink_to_fit();
  }

  Samples samples() const { return {.inputs = view_of(pixels_, {30, 3, 3}), .names = names_}; }

  TrainResult train_with(TrainOptions options, const char* recipe = kRecipe) const {
    options.write_files = false;
    return train({.text = recipe}, {samples()}, options);
  }

  std::vector<uint8_t> pixels_;
  std::vector<std::string> names_;
};

TEST_F(MemoryTest, TheModelOutlivesTheRunAndServesSeveralThreads) {
  const Model model = train_with({}).model.value();
  EXPECT_THAT(model.classes(), ElementsAre("dark", "light"));
  EXPECT_EQ(Model::from_bytes(model.bytes()).evaluate(samples()).accuracy, 1);
  std::vector<std::future<Predictions>> answers(8);
  for (auto& answer : answers) answer = std::async([&] { return model.predict(samples()); });
  for (auto& answer : answers)
    EXPECT_EQ(answer.get().probabilities, model.predict(samples()).probabilities);
}

TEST_F(MemoryTest, AViewThatDoesNotFitItsNumbersIsRefused) {
  EXPECT_THAT(input_error_of([&] { view_of(pixels_, {30, 3, 4}); }),
              HasSubstr("has 360 numbers, not 270"));
  const Model model = train_with({}).model.value();
  const auto error_with = [&](const auto& change) {
    Samples changed = samples();
    change(changed.inputs);
    return input_error_of([&] { model.predict(changed); });
  };
  EXPECT_THAT(error_with([](ArrayView& view) { view.shape = {-30, -3, 3}; }), HasSubstr("empty"));
  EXPECT_THAT(error_with([](ArrayView& view) { view.strides = {9}; }), HasSubstr("1 strides"));
  EXPECT_THAT(error_with([](ArrayView& view) { view.bytes = 3; }), HasSubstr("no known type"));
}

TEST_F(MemoryTest, AMessageNamesTheLineOfATextThatHasAName) {
  const auto call = [&] {
    train({"mine", {}, "", "\nseed = -1"}, {samples()}, {.write_files = false});
  };
  EXPECT_THAT(input_error_of(call), HasSubstr("mine:2: seed must be"));
}

TEST_F(MemoryTest, SteeringDoesNotDependOnTheChunksAndIsFollowedByEveryWorker) {
  std::vector<int64_t> steps;
  TrainOptions options{.steer = [&](const Progress& progress, Control& control) {
    steps.push_back(progress.step);
    control = {control.learning_rate / 2, progress.epoch == 3};
  }};
  const TrainResult result = train_with(options);
  EXPECT_EQ(result.stop_reason, StopReason::kCallback);
  options.compute.batches_per_step = 1;
  EXPECT_EQ(train_with(options).model->weights(), result.model->weights());
  options.compute.workers = {.count = 2, .simulate = true};
  EXPECT_NEAR(train_with(options).train_loss.value(), result.train_loss.value(), 1e-5);
  EXPECT_THAT(steps, ElementsAre(4, 8, 12, 4, 8, 12, 4, 8, 12));
}

/// Its loss is its one weight, so each step moves that by the rate.
class Slope : public CustomLearner {
 public:
  explicit Slope(Tensors tensors) : tensors_(std::move(tensors)) {}

  Tensors initial_weights() override { return tensors_; }

  double gradient(const Minibatch& batch, const TensorViews& weights, const TensorViews& gradients,
                  std::span<float> outputs) override {
    EXPECT_EQ(batch.inputs.size(), 25 * batch.labels.size());
    gradients.at("w").values[0] += 1;
    infer(batch, weights, outputs);
    return weights.at("w").values[0];
  }

  void infer(const Minibatch& batch, const TensorViews& /*weights*/,
             std::span<float> outputs) override {
    EXPECT_EQ(outputs.size(), 2 * batch.size);
    std::ranges::fill(outputs, 0);
  }

 private:
  Tensors tensors_;
};

LearnerFactory slope_with(const Tensors& tensors) {
  return [tensors](const Task& /*task*/) { return std::make_unique<Slope>(tensors); };
}

constexpr const char* kLearnersRecipe = R"(
data.pad = 1
augment = { shift = 2, rotate = 90, scale = 0.9 }
train = { epochs = 2, batch_size = 29 }
optimizer.learning_rate = 0.5
)";

TEST_F(MemoryTest, WorkersWithUnequalSharesOrNoneAddUpToTheMeanGradient) {
  const TrainResult result = train_with({.compute = {.workers = {.count = 4, .simulate = true}},
                                         .learner = slope_with({{"w", {{1}, {10}}}})},
                                        kLearnersRecipe);
  EXPECT_FLOAT_EQ(result.model->weights().at("w").values[0], 10 - 4 * 0.5);
  EXPECT_EQ(result.model->evaluate(samples()).accuracy, 0.5);
}

TEST_F(MemoryTest, UnsoundTensorsAreRefused) {
  const auto error_with = [&](const Tensors& tensors) {
    return input_error_of([&] { train_with({.learner = slope_with(tensors)}, kLearnersRecipe); });
  };
  EXPECT_THAT(error_with({}), HasSubstr("no weights"));
  EXPECT_THAT(error_with({{"w", {{2}, {1}}}}), HasSubstr("shape [2], and 1 values"));
  EXPECT_THAT(error_with({{"checkpoint.w", {{1}, {1}}}}), HasSubstr("cannot be named"));
}

}  // namespace
}  // namespace paceline::testing
