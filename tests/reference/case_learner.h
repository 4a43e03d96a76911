#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <vector>

#include "cpu/cpu.h"
#include "optim/optimizer.h"
#include "reference/random_case.h"

namespace paceline::testing {

using LearnerMaker = std::function<std::unique_ptr<ProfilingLearner>(const Network&)>;

/// A learner for a random case, at its starting weights, with the case's steps.
struct CaseLearner {
  CaseLearner(const reference::Case& test_case, const cpu::Options& options, bool freezes = false)
      : CaseLearner(
            test_case,
            [&](const Network& made) {
              return cpu::make_learner(made, test_case.preprocessing, options);
            },
            freezes) {}

  template <std::invocable<const Network&> Maker>
  CaseLearner(const reference::Case& test_case, const Maker& make, bool freezes = false)
      : network(network_of(test_case, freezes)),
        learner(make(network)),
        optimizer(test_case.optimizer, learner->gradients().size(), learner->groups()) {
    learner->pack(reference::random_tensors(test_case), learner->weights());
    for (const reference::CaseStep& step : test_case.steps) {
      steps.push_back(
          {{&test_case.data, step.rows, step.epoch, step.position, std::ssize(step.rows)},
           optimizer.update(
               {std::ssize(steps), step.rate_factor, step.epoch, std::ssize(step.rows)})});
    }
  }

  static Network network_of(const reference::Case& test_case, bool freezes) {
    Network made = resolve_network(test_case.model, test_case.input(), test_case.classes);
    if (freezes) made.freeze_before_last_layer();
    return made;
  }

  Tensors weights() const { return learner->unpack(learner->weights()); }
  Tensors gradients() const { return learner->unpack(learner->gradients()); }

  Network network;
  std::unique_ptr<ProfilingLearner> learner;
  Optimizer optimizer;
  std::vector<Step> steps;
};

}  // namespace paceline::testing
