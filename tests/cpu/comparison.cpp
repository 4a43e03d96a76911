#include "cpu/comparison.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "cpu/emulated_kernels.h"

namespace paceline::testing {
namespace {

using reference::Case;

template <class One, class Other>
double distance(const One& one, const Other& other) {
  double largest = 0;
  for (size_t i = 0; i < one.size(); ++i) {
    const double gap = std::abs(one[i] - other[i]);
    largest = std::isnan(gap) ? INFINITY : std::max(largest, gap);
  }
  return largest;
}

double magnitude(const std::vector<double>& values) {
  return distance(values, std::vector<double>(values.size()));
}

}  // namespace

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
                        const cpu::Options& options) {
  const CaseLearner engine(test_case, options);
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

double gradient_error(const Case& test_case, const cpu::Options& options) {
  const CaseLearner engine(test_case, options);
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

std::string planned_ops(const Case& test_case, const cpu::Options& options) {
  const Network network = resolve_network(test_case.model, test_case.input(), test_case.classes);
  std::string ops;
  for (const cpu::PhaseSummary& phase : cpu::summarise_plan(network, options).phases) {
    for (const std::string& op : phase.ops) ops += phase.split + ": " + op + "\n";
  }
  return ops;
}

std::vector<const cpu::Kernels*> all_kernels() {
  std::vector<const cpu::Kernels*> tables = cpu::supported_kernels();
  tables.push_back(&emulated_avx512_kernels());
  return tables;
}

}  // namespace paceline::testing
