#include <gmock/gmock.h>

#include <numbers>
#include <ostream>
#include <string>
#include <vector>

#include "optim/optimizer.h"
#include "optim/schedule.h"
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
  return {
      {"sgd", {.type = kSgd, .learning_rate = 0.1}, 0},
      {"momentum", {.type = kSgd, .learning_rate = 0.02, .momentum = 0.9}, 1},
      {"nesterov", {.type = kSgd, .learning_rate = 0.05, .momentum = 0.7, .nesterov = true}, 1},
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
      const double factor = dice_.uniform(0.1, 1);
      update_range(optimizer.update(step, factor), weights.data(), gradients.data(), 0, kSize);
      yardstick.step(expected, {gradients.begin(), gradients.end()}, factor);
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
    update_range(whole_optimizer.update(step, 1), whole.data(), gradients.data(), 0, kSize);
    const Update update = piece_optimizer.update(step, 1);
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
    update_range(optimizer.update(step, 1), weights.data(), gradients.data(), 0, kSize);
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

std::vector<double> factors(ScheduleType type, double warmup, int steps) {
  std::vector<double> all(steps);
  for (int step = 0; step < steps; ++step) all[step] = rate_factor({type, warmup}, step, steps);
  return all;
}

auto are(const std::vector<double>& expected) {
  return Pointwise(DoubleNear(1e-12), expected);
}

TEST(Schedule, DecaysFromOneTowardsZero) {
  constexpr double kSwing = std::numbers::sqrt2 / 4;
  EXPECT_THAT(factors(ScheduleType::kConstant, 0, 4), are({1, 1, 1, 1}));
  EXPECT_THAT(factors(ScheduleType::kLinear, 0, 4), are({1, 0.75, 0.5, 0.25}));
  EXPECT_THAT(factors(ScheduleType::kCosine, 0, 4), are({1, 0.5 + kSwing, 0.5, 0.5 - kSwing}));
}

TEST(Schedule, WarmsUpOverARoundedShareOfTheSteps) {
  EXPECT_THAT(factors(ScheduleType::kConstant, 0.45, 4), are({0.5, 1, 1, 1}));
  EXPECT_THAT(factors(ScheduleType::kLinear, 0.4, 6), are({0.5, 1, 1, 0.75, 0.5, 0.25}));
  EXPECT_THAT(factors(ScheduleType::kCosine, 0.4, 5), are({0.5, 1, 1, 0.75, 0.25}));
  EXPECT_THAT(factors(ScheduleType::kLinear, 1, 4), are({0.25, 0.5, 0.75, 1}));
}

TEST(Schedule, WastesNoStepOnARateOfZero) {
  using enum ScheduleType;
  for (const ScheduleType type : {kConstant, kLinear, kCosine}) {
    for (const double warmup : {0.0, 0.001, 0.5, 0.999, 1.0}) {
      for (const int steps : {1, 2, 3, 469}) {
        EXPECT_THAT(factors(type, warmup, steps),
                    Each(::testing::AllOf(::testing::Gt(0), ::testing::Le(1))));
      }
    }
  }
}

}  // namespace
}  // namespace paceline
