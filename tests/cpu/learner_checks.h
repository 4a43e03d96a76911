#pragma once

#include <gmock/gmock.h>

#include <cmath>
#include <vector>

#include "reference/comparison.h"

/// What the learner of every back end must do. `make` gives the CaseLearner of a case.
namespace paceline::testing {

void expect_exact_or_unbounded_loss(const auto& make) {
  const auto loss_of = [&](float logit) {
    const reference::Case test_case = two_feature_case({{.type = LayerType::kFlatten}}, {logit});
    const CaseLearner engine = make(test_case);
    return engine.learner->train(engine.steps).front().loss;
  };
  EXPECT_EQ(loss_of(1e4F), 1e4);
  EXPECT_EQ(loss_of(-1e4F), 0);
  for (const float logit : {NAN, INFINITY, -INFINITY})
    EXPECT_FALSE(std::isfinite(loss_of(logit))) << logit;
}

/// The third sample's logits are equal, and the first of them wins.
void expect_right_guesses(const auto& make) {
  const reference::Case test_case =
      two_feature_case({{.type = LayerType::kFlatten}}, {1, -1, 0, -2, 3});
  const CaseLearner engine = make(test_case);
  std::vector<int32_t> guesses(5, -1);
  Batch batch = engine.steps.front().batch;
  batch.guesses = guesses;
  EXPECT_EQ(engine.learner->gradient(batch, nullptr).correct, 2);
  EXPECT_THAT(guesses, ::testing::ElementsAre(0, 1, 0, 1, 0));
}

void expect_small_variance_beside_large_mean(const auto& make) {
  const reference::Case test_case = two_feature_case(
      {{.type = LayerType::kBatchNorm, .momentum = 1}}, {99'999, 100'000, 100'001});
  const CaseLearner engine = make(test_case);
  engine.learner->train(engine.steps);
  EXPECT_EQ(engine.weights().at("0.running_mean").values[0], 100'000);
  EXPECT_NEAR(engine.weights().at("0.running_var").values[0], 1, 1e-5);
}

}  // namespace paceline::testing
