#include "reference/trainer.h"

#include <gmock/gmock.h>

#include <cmath>
#include <limits>
#include <stdexcept>

#include "base/random.h"
#include "reference/dice.h"
#include "reference/random_case.h"

namespace paceline::reference {
namespace {

using ::testing::DoubleEq;
using ::testing::ElementsAre;
using ::testing::Pointwise;
using Values = std::vector<double>;

/// The loss's slope by the gradient and by central differences, along a random change of a tensor.
void expect_same_slope(const Case& test_case, const LabelledBatch& batch, const Arrays& start,
                       const std::string& name, const Values& gradient) {
  constexpr double kStep = 1e-7;
  Dice dice(test_case.seed);
  const double length = std::sqrt(gradient.size());
  Arrays above = start;
  Arrays below = start;
  double slope = 0;
  for (size_t i = 0; i < gradient.size(); ++i) {
    const double direction = dice.uniform(-1, 1) / length;
    above.at(name)[i] += kStep * direction;
    below.at(name)[i] -= kStep * direction;
    slope += gradient[i] * direction;
  }
  const auto loss_at = [&](const Arrays& tensors) {
    return Trainer(test_case.model, {}, test_case.input(), tensors).gradient(batch).loss;
  };
  EXPECT_NEAR((loss_at(above) - loss_at(below)) / (2 * kStep), slope, 2e-7) << name;
}

TEST(Trainer, GradientsMatchCentralDifferences) {
  constexpr int kCases = 100;
  int near_a_kink = 0;
  for (int seed = 0; seed < kCases; ++seed) {
    const Case test_case = random_case(seed);
    SCOPED_TRACE(describe(test_case));
    CaseStep step = test_case.steps.back();
    if (step.rows.size() > 3) step.rows.resize(3);
    const LabelledBatch batch = test_case.batch(step);
    const Arrays start = widen(random_tensors(test_case));
    const Outcome outcome = Trainer(test_case.model, {}, test_case.input(), start).gradient(batch);
    if (outcome.margin < 1e-6) {
      ++near_a_kink;
      continue;
    }
    EXPECT_EQ(outcome.gradients.size() + outcome.statistics.size(), start.size());
    for (const auto& [name, gradient] : outcome.gradients) {
      expect_same_slope(test_case, batch, start, name, gradient);
    }
  }
  EXPECT_LT(near_a_kink, kCases / 20);
}

Trainer trainer_of(const std::vector<Layer>& layers, Shape input, const Arrays& tensors = {}) {
  return {{.layers = layers}, {}, input, tensors};
}

LabelledBatch one_sample(Shape shape, const Values& values) {
  LabelledBatch batch{Samples(1, shape), {0}, {}};
  batch.inputs.values = values;
  return batch;
}

TEST(Trainer, DropoutMasksAndScalesInTrainingOnly) {
  const Shape shape{3, 2, 4};
  const auto dropout = [](double rate) { return Layer{.type = LayerType::kDropout, .rate = rate}; };
  const Layer both{
      .type = LayerType::kResidual, .layers = {dropout(0.5)}, .shortcut = {dropout(0.75)}};
  const Trainer trainer = trainer_of({both, dropout(0.2)}, shape);

  LabelledBatch batch{Samples(2, shape), {5, 17}, {.seed = 7, .epoch = 3, .position = 40}};
  LabelledBatch masked = batch;
  Values doubled;
  Dice dice(0);
  for (int i = 0; i < 2 * 24; ++i) {
    const auto kept = [&](int layer, double rate) {
      return DropoutMask(7, 3, 40 + i / 24, layer, rate).keeps(i % 24) ? 1.0 : 0.0;
    };
    const double value = batch.inputs.values[i] = dice.uniform(-1, 1);
    masked.inputs.values[i] = value * (2 * kept(0, 0.5) + 4 * kept(1, 0.75)) * 1.25 * kept(2, 0.2);
    doubled.push_back(2 * value);
  }
  EXPECT_NEAR(trainer.gradient(batch).loss, trainer_of({}, shape).gradient(masked).loss, 1e-12);
  EXPECT_THAT(trainer.infer(batch.inputs).values, Pointwise(DoubleEq(), doubled));
}

TEST(Trainer, CountsASampleAsCorrectByItsFirstLargestLogit) {
  LabelledBatch batch{Samples(3, Shape::features(2)), {1, 0, 0}, {}};
  batch.inputs.values = {0, 1, 0, 1, 2, 2};
  EXPECT_EQ(trainer_of({}, Shape::features(2)).gradient(batch).correct, 2);
}

TEST(Trainer, RefusesTensorsOfAnotherNet) {
  const std::vector<Layer> layers{{.type = LayerType::kDense, .outputs = 2, .bias = false}};
  const Shape input = Shape::features(1);
  EXPECT_NO_THROW(trainer_of(layers, input, {{"0.weight", {1, 2}}}));
  EXPECT_THROW(trainer_of(layers, input, {{"1.weight", {1, 2}}}), std::invalid_argument);
  EXPECT_THROW(trainer_of(layers, input, {{"0.weight", {1}}}), std::invalid_argument);
  EXPECT_THROW(trainer_of(layers, input, {{"0.weight", {1, 2}}, {"0.bias", {1, 2}}}),
               std::invalid_argument);
}

const Layer kRelu{.type = LayerType::kRelu};
const Layer kPairPool{.type = LayerType::kMaxPool, .window = {1, 2}, .stride = {1, 2}};
const Shape kRow{1, 1, 4};

/// Of `layers` on a row of four pixels, after a conv that changes nothing.
double margin_of(std::vector<Layer> layers, const Values& row) {
  layers.insert(layers.begin(),
                {.type = LayerType::kConv, .outputs = 1, .bias = false, .window = {1, 1}});
  return trainer_of(layers, kRow, {{"0.weight", {1}}}).gradient(one_sample(kRow, row)).margin;
}

TEST(Margin, IsTheLeastDistanceFromAKinkWithoutExactZerosAndTies) {
  EXPECT_DOUBLE_EQ(margin_of({kRelu}, {0, -2, 3, 6}), 2 / 3.5);
  EXPECT_DOUBLE_EQ(margin_of({kPairPool}, {1, 1, 3, 5}), 2 / 3.0);
}

TEST(Margin, IgnoresChoicesThatNoGradientDependsOn) {
  EXPECT_GT(margin_of({kPairPool, kRelu}, {-1, -1.0001, 1, 2}), 0.5);
  EXPECT_EQ(trainer_of({kRelu}, kRow).gradient(one_sample(kRow, {1e-9, 1, 2, 3})).margin,
            std::numeric_limits<double>::infinity());
}

TEST(Preprocess, PadsWithStoredZerosAndPutsChannelsFirst) {
  const std::vector<uint8_t> pixels{0, 0, 51, 255};
  const Dataset data{.shape = {2, 1, 1}, .size = 2, .values = pixels.data()};
  const Preprocessing preprocessing{data.shape, 1, 255, {0, 0.5}, {0.25, 0.5}};
  const Samples inputs = preprocess(data, preprocessing, std::vector<uint32_t>{1});
  EXPECT_EQ(inputs.shape, (Shape{2, 3, 3}));
  EXPECT_THAT(inputs.values,
              ElementsAre(0, 0, 0, 0, 0.8, 0, 0, 0, 0, -1, -1, -1, -1, 1, -1, -1, -1, -1));
}

TEST(Preprocess, ReadsFloatsInRowColumnChannelOrder) {
  const std::vector<float> values{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
  const Dataset data{{2, 2, 3}, Element::kFloat, 1, values.data()};
  EXPECT_THAT(preprocess(data, {data.shape, 0, 1, {0, 0}, {1, 1}}, std::vector<uint32_t>{0}).values,
              ElementsAre(0, 2, 4, 6, 8, 10, 1, 3, 5, 7, 9, 11));
}

}  // namespace
}  // namespace paceline::reference
