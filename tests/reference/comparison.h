#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "reference/case_learner.h"

/// How a learner is held against the reference trainer.
namespace paceline::testing {

/// PACELINE_TEST_CASES asks for a longer search.
int case_count();

/// Below this margin, fp32 may rightly take the other side of a ReLU or another pool winner.
constexpr double kKinkMargin = 3e-6;

struct Expected {
  reference::Arrays start;
  reference::Arrays end;
  Tally tally;
  std::vector<double> logits;
  double margin = INFINITY;
};

Expected run_reference(const reference::Case& test_case);

/// What the engine got wrong in all the case's steps, or nothing.
std::string differences(const reference::Case& test_case, const Expected& expected,
                        const CaseLearner& engine);

/// The first step's error over all gradients, as a share of their length.
double gradient_error(const reference::Case& test_case, const CaseLearner& engine);

/// Leaves no choice that bf16's rounding could tip, and no batch norm that would magnify it.
void smooth(std::vector<Layer>& layers);

/// Flat float samples whose first feature is `first`, through `layers`.
reference::Case two_feature_case(std::vector<Layer> layers, const std::vector<float>& first);

/// The largest gap between two values at one place. Infinite if there is a NaN.
template <class One, class Other>
double distance(const One& one, const Other& other) {
  double largest = 0;
  for (size_t i = 0; i < one.size(); ++i) {
    const double gap = std::abs(one[i] - other[i]);
    largest = std::isnan(gap) ? INFINITY : std::max(largest, gap);
  }
  return largest;
}

}  // namespace paceline::testing
