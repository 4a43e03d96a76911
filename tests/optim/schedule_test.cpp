#include "optim/schedule.h"

#include <gmock/gmock.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <numbers>

#include "recipe/recipe.h"

namespace paceline {
namespace {

using ::testing::DoubleNear;
using ::testing::Each;
using ::testing::Pointwise;

std::vector<double> factors(ScheduleType type, double warmup, int steps) {
  std::vector<double> all(steps);
  for (int step = 0; step < steps; ++step) all[step] = rate_factor({type, warmup}, {step, steps});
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
  for (const ScheduleType type : {kConstant, kLinear, kCosine, kOneCycle}) {
    for (const double warmup : {0.0, 0.001, 0.5, 0.999, 1.0}) {
      for (const int steps : {1, 2, 3, 469}) {
        EXPECT_THAT(factors(type, warmup, steps),
                    Each(::testing::AllOf(::testing::Gt(0), ::testing::Le(1))));
      }
    }
  }
}

ScheduleSettings schedule_of(const std::string& keys) {
  return parse_recipe("model.layers = [{ type = 'relu' }]\nschedule = {" + keys + "}", "test")
      .schedule;
}

TEST(Schedule, FollowsPyTorch) {
  using Values = std::vector<double>;
  const auto cases = nlohmann::json::parse(
      std::ifstream(PACELINE_SOURCE_DIR "/tests/reference/golden_schedules.json"));
  ASSERT_GE(cases.size(), 6);
  for (const nlohmann::json& golden : cases) {
    const ScheduleSettings schedule = schedule_of(golden.at("keys"));
    const int64_t steps = std::ssize(golden.at("rates"));
    Values rates;
    Values momenta;
    for (int64_t step = 0; step < steps; ++step) {
      rates.push_back(rate_factor(schedule, {step, steps}));
      momenta.push_back(cycled_momentum(schedule, {step, steps}).value_or(0));
    }
    EXPECT_THAT(rates, are(golden.at("rates").get<Values>())) << golden.at("keys");
    EXPECT_THAT(momenta, are(golden.at("momenta").get<Values>())) << golden.at("keys");
  }
}

TEST(Schedule, CountsEpochsByDefaultButStepsForInverse) {
  const RunPoint at{.step = 3000, .steps = 9000, .epoch = 2};
  EXPECT_DOUBLE_EQ(rate_factor(schedule_of("type = 'exponential'"), at), 0.95 * 0.95);
  EXPECT_DOUBLE_EQ(rate_factor(schedule_of("type = 'step', step_size = 2"), at), 0.1);
  EXPECT_DOUBLE_EQ(rate_factor(schedule_of("type = 'inverse'"), at), std::pow(1.3, -0.75));
  EXPECT_DOUBLE_EQ(
      rate_factor(schedule_of("type = 'inverse', unit = 'epoch', gamma = 1.5, power = 2"), at),
      1.0 / 16);
}

TEST(Schedule, WarmsUpOnTopOfACountedDecay) {
  const ScheduleSettings schedule = schedule_of("type = 'exponential', gamma = 0.5, warmup = 0.5");
  EXPECT_DOUBLE_EQ(rate_factor(schedule, {.step = 2, .steps = 8, .epoch = 1}), 0.75 * 0.5);
}

}  // namespace
}  // namespace paceline
