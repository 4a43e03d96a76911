#include <gmock/gmock.h>

#include <cmath>
#include <ostream>
#include <string>
#include <vector>

#include "optim/optimizer.h"
#include "reference/dice.h"
#include "reference/optimizer.h"

namespace paceline {
namespace {

using ::testing::DoubleNear;
using ::testing::Each;
using ::testing::ElementsAreArray;
using ::testing::Pointwise;

constexpr size_t kSize = 37;

struct Rule {
  std::string name;
  OptimizerSettings settings;
  int slots = 0;
};

void PrintTo(const Rule& rule, std::ostream* out) {
  *out << rule.name;
}

std::vector<Rule> rules() {
  using enum OptimizerType;
  ByEpoch<double> later_momentum = 0;
  later_momentum.changes[1] = 0.97;
  return {
      {"sgd", {.type = kSgd, .learning_rate = 0.1}, 0},
      {"momentum", {.type = kSgd, .learning_rate = 0.02, .momentum = 0.9}, 1},
      {"nesterov", {.type = kSgd, .learning_rate = 0.05, .momentum = 0.7, .nesterov = true}, 1},
      {"cntk",
       {.learning_rate = 0.01,
        .momentum = later_momentum,
        .per_sample = true,
        .unit_gain = true,
        .rate_in_velocity = true},
       1},
      {"caffe", {.learning_rate = 0.02, .momentum = 0.9, .rate_in_velocity = true}, 1},
      {"adam", {.type = kAdam, .learning_rate = 0.01}, 2},
      {"adam_large_eps", {.type = kAdam, .learning_rate = 0.1, .betas = {0.7, 0.9}, .eps = 0.1}, 2},
      {"adam_without_memory", {.type = kAdam, .learning_rate = 0.01, .betas = {0, 0}}, 2},
      {"adamw", {.type = kAdamW, .learning_rate = 0.05, .eps = 1e-3}, 2},
      {"adagrad", {.type = kAdagrad, .learning_rate = 0.1, .eps = 0.01}, 1},
      {"adadelta", {.type = kAdadelta, .learning_rate = 1, .rho = 0.8, .eps = 1e-3}, 2},
  };
}

class Rules : public ::testing::TestWithParam<Rule> {
 protected:
  std::vector<float> random_values() {
    std::vector<float> values(kSize);
    for (float& value : values) value = static_cast<float>(dice_.uniform(-1, 1));
    return values;
  }

  OptimizerSettings settings_ = GetParam().settings;
  reference::Dice dice_{0};
};

INSTANTIATE_TEST_SUITE_P(All, Rules, ::testing::ValuesIn(rules()),
                         ::testing::PrintToStringParamName());

TEST_P(Rules, FollowTheReference) {
  for (const double weight_decay : {0.0, 0.1}) {
    settings_.weight_decay = weight_decay;
    const Optimizer optimizer(settings_, kSize);
    reference::TensorOptimizer yardstick(settings_);
    std::vector<float> weights = random_values();
    std::vector<double> expected(weights.begin(), weights.end());
    for (int step = 0; step < 30; ++step) {
      const std::vector<float> gradients = random_values();
      const int samples = dice_.between(1, 9);
      const double factor = dice_.uniform(0.1, 1);
      update_range(optimizer.update({step, factor, step / 10, samples}), weights.data(),
                   gradients.data(), 0, kSize);
      yardstick.step(expected, {gradients.begin(), gradients.end()},
                     {factor, 1, step / 10, samples});
      ASSERT_THAT(weights, Pointwise(DoubleNear(2e-6), expected))
          << "step " << step << ", weight decay " << weight_decay;
    }
  }
}

TEST_P(Rules, GiveTheSameInPiecesAsWhole) {
  constexpr size_t kCut = 11;
  const Optimizer whole_optimizer(settings_, kSize);
  const Optimizer piece_optimizer(settings_, kSize);
  std::vector<float> whole = random_values();
  std::vector<float> pieces = whole;
  for (int step = 0; step < 3; ++step) {
    const std::vector<float> gradients = random_values();
    update_range(whole_optimizer.update({step}), whole.data(), gradients.data(), 0, kSize);
    const Update update = piece_optimizer.update({step});
    update_range(update, pieces.data(), &gradients[kCut], kCut, kSize - kCut);
    update_range(update, pieces.data(), gradients.data(), 0, kCut);
  }
  EXPECT_THAT(pieces, ElementsAreArray(whole));
}

TEST_P(Rules, LeavePaddingAtZeroEvenWithoutEps) {
  settings_.eps = 0;
  settings_.weight_decay = 0.1;
  const Optimizer optimizer(settings_, kSize);
  std::vector<float> weights(kSize);
  const std::vector<float> gradients(kSize);
  for (int step = 0; step < 2; ++step) {
    update_range(optimizer.update({step}), weights.data(), gradients.data(), 0, kSize);
  }
  EXPECT_THAT(weights, Each(0));
}

TEST_P(Rules, KeepOnlyTheStateTheyNeed) {
  EXPECT_EQ(state_slots(settings_), GetParam().slots);
  const Optimizer optimizer(settings_, kSize);
  for (const int slot : {0, 1}) {
    EXPECT_EQ(optimizer.state(slot).size(), slot < GetParam().slots ? kSize : 0);
  }
}

TEST(Optimizer, MakesCntksUpdateFromItsFormula) {
  // v = m v + (1 - m) rate G and w -= v, with m = momentum^M and G the sum over M samples.
  const Optimizer optimizer({.learning_rate = 0.1,
                             .momentum = 0.5,
                             .per_sample = true,
                             .unit_gain = true,
                             .rate_in_velocity = true},
                            1);
  float weight = 0;
  const float mean_gradient = 3;
  update_range(optimizer.update({.samples = 2}), &weight, &mean_gradient, 0, 1);
  EXPECT_FLOAT_EQ(weight, -0.75 * 0.1 * 6);
  update_range(optimizer.update({.step = 1, .rate_factor = 0.5, .samples = 3}), &weight,
               &mean_gradient, 0, 1);
  EXPECT_FLOAT_EQ(weight, -0.45 - (0.125 * 0.45 + 0.875 * 0.05 * 9));
}

TEST(Optimizer, TakesACycledMomentumForAdamsFirstBeta) {
  const Update update =
      Optimizer({.type = OptimizerType::kAdam, .learning_rate = 1}, 1).update({.momentum = 0.75});
  EXPECT_EQ(update.first_keep, 0.75);
  EXPECT_EQ(update.rate, 4);
}

TEST(Optimizer, ClippingPassesOnANan) {
  float weight = 0;
  const float gradient = NAN;
  update_range(Optimizer({.clip_value = 1}, 1).update({}), &weight, &gradient, 0, 1);
  EXPECT_TRUE(std::isnan(weight));
}

}  // namespace
}  // namespace paceline
