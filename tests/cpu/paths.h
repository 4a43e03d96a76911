#pragma once

#include <string>
#include <vector>

#include "cpu/target.h"
#include "reference/comparison.h"

/// The ways in which the CPU learner runs the random cases.
namespace paceline::testing {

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

/// A line for each op of the plan, such as "samples: forward 0 conv".
std::string planned_ops(const reference::Case& test_case, const cpu::Options& options);

/// The kernels of each instruction set at hand, and the emulated ones.
std::vector<const cpu::Kernels*> all_kernels();

/// Learners use these kernels while it lives.
class ChosenKernels {
 public:
  explicit ChosenKernels(const cpu::Kernels& kernels) { cpu::choose_kernels(kernels); }
  ChosenKernels(const ChosenKernels&) = delete;
  ChosenKernels& operator=(const ChosenKernels&) = delete;
  ~ChosenKernels() { cpu::choose_kernels(*cpu::supported_kernels().front()); }
};

}  // namespace paceline::testing
