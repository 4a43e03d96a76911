#pragma once

#include <memory>
#include <vector>

#include "cpu/cpu.h"
#include "optim/optimizer.h"
#include "reference/random_case.h"

namespace paceline::testing {

/// A CPU learner for a random case, at its starting weights, with the case's steps.
struct CaseLearner {
  CaseLearner(const reference::Case& test_case, const cpu::Options& options, bool freezes = false)
      : network(network_of(test_case, freezes)),
        learner(cpu::make_learner(network, test_case.preprocessing, options)),
        optimizer(test_case.optimizer, learner->gradients().values.size(), learner->groups()) {
    learner->pack(reference::random_tensors(test_case), learner->weights().values);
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

  Tensors weights() const { return learner->unpack(learner->weights().values); }
  Tensors gradients() const { return learner->unpack(learner->gradients().values); }

  Network network;
  std::unique_ptr<cpu::ProfilingLearner> learner;
  Optimizer optimizer;
  std::vector<Step> steps;
};

/// Uses all of `threads` however small the case, and for some seeds small tiles, Winograd's
/// algorithm and a split by columns wherever they apply, so that cheap cases take the paths of
/// large ones.
inline cpu::Options options_for(const reference::Case& test_case, int threads) {
  cpu::Options options{
      .threads = threads, .batch_size = test_case.batch_size, .seed = test_case.seed};
  options.tuning.work_per_thread = 1;
  options.tuning.work_per_summed_weight = 0;
  if (test_case.seed % 3 == 0) options.tuning.wide_weights = 1;
  if (test_case.seed % 4 == 0) options.tuning.max_tile = 3;
  if (test_case.seed % 5 < 3) options.tuning.winograd_cost = 1000;
  options.tuning.work_per_row_share = test_case.seed % 2 == 0 ? 1 : INT32_MAX;
  options.tuning.bf16_terms = 0;
  if (test_case.seed % 7 < 4) options.tuning.recompute_values = 0;
  return options;
}

}  // namespace paceline::testing
