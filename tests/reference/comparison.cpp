#include "reference/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numeric>

namespace paceline::testing {
namespace {

using reference::Case;

double magnitude(const std::vector<double>& values) {
  return distance(values, std::vector<double>(values.size()));
}

}  // namespace

int case_count() {
  const char* count = std::getenv("PACELINE_TEST_CASES");
  return count != nullptr ? std::stoi(count) : 200;
}

Expected run_reference(const Case& test_case) {
  Expected expected{.start = reference::widen(reference::random_tensors(test_case))};
  reference::Trainer trainer(test_case.model, test_case.optimizer, test_case.input(),
                             expected.start);
  for (const reference::CaseStep& step : test_case.steps) {
    const reference::Outcome outcome = trainer.step(test_case.batch(step), step.rate_factor);
    const int64_t samples = std::ssize(step.rows);
    expected.tally += {samples, outcome.correct, outcome.loss * static_cast<double>(samples)};
    expected.margin = std::min(expected.margin, outcome.margin);
  }
  expected.end = trainer.tensors();
  expected.logits = trainer.infer(test_case.batch(test_case.steps.front()).inputs).values;
  return expected;
}

std::string differences(const Case& test_case, const Expected& expected,
                        const CaseLearner& engine) {
  const Tally tally = total_of(engine.learner->train(engine.steps));
  std::vector<float> logits(expected.logits.size());
  engine.learner->infer(test_case.data, test_case.steps.front().rows, logits);

  std::string found;
  const auto check = [&](const std::string& what, double error, double allowed) {
    if (!(error <= allowed)) found += fmt::format("{} is off by {} > {}\n", what, error, allowed);
  };
  // Against how far a tensor moved, since a wrong gradient would hide beside the weight itself.
  for (const auto& [name, tensor] : engine.weights()) {
    const std::vector<double>& wanted = expected.end.at(name);
    check(name, distance(wanted, tensor.values),
          1e-3 * distance(wanted, expected.start.at(name)) + 2e-6 * (magnitude(wanted) + 0.1));
  }
  check("the loss", std::abs(tally.loss - expected.tally.loss), 1e-4 * (expected.tally.loss + 1));
  check("the sample count", std::abs(tally.samples - expected.tally.samples), 0);
  check("the correct count", std::abs(tally.correct - expected.tally.correct), 0);
  check("a logit", distance(expected.logits, logits), 2e-4 * (magnitude(expected.logits) + 0.1));
  return found;
}

double gradient_error(const Case& test_case, const CaseLearner& engine) {
  engine.learner->gradient(engine.steps.front().batch, nullptr);
  const reference::Trainer trainer(test_case.model, test_case.optimizer, test_case.input(),
                                   reference::widen(reference::random_tensors(test_case)));
  const reference::Arrays wanted = trainer.gradient(test_case.batch(test_case.steps[0])).gradients;
  double errors = 0;
  double squares = 1e-12;
  for (const auto& [name, tensor] : engine.gradients()) {
    for (size_t i = 0; i < tensor.values.size(); ++i) {
      errors += std::pow(tensor.values[i] - wanted.at(name)[i], 2);
      squares += std::pow(wanted.at(name)[i], 2);
    }
  }
  return std::sqrt(errors / squares);
}

Case two_feature_case(std::vector<Layer> layers, const std::vector<float>& first) {
  auto values = std::make_shared<std::vector<float>>();
  for (const float value : first) values->insert(values->end(), {value, 0});
  const Shape shape = Shape::features(2);
  Case test_case{.data = {shape, Element::kFloat, std::ssize(first), values->data(), values,
                          std::vector<int32_t>(first.size(), 1)},
                 .preprocessing = {.shape = shape, .mean = {0, 0}, .deviation = {1, 1}},
                 .classes = 2,
                 .model = {.layers = std::move(layers)},
                 .batch_size = static_cast<int>(first.size()),
                 .steps = {{.rows = std::vector<uint32_t>(first.size())}}};
  std::iota(test_case.steps[0].rows.begin(), test_case.steps[0].rows.end(), 0);
  return test_case;
}

void smooth(std::vector<Layer>& layers) {
  for (Layer& layer : layers) {
    if (layer.type == LayerType::kRelu) layer.type = LayerType::kTanh;
    if (layer.type == LayerType::kMaxPool) layer.type = LayerType::kAvgPool;
    layer.eps = 1;
    smooth(layer.layers);
    smooth(layer.shortcut);
  }
}

}  // namespace paceline::testing
