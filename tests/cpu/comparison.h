#pragma once

#include <string>
#include <vector>

#include "cpu/case_learner.h"
#include "cpu/target.h"

/// How the CPU learner is held against the reference trainer.
namespace paceline::testing {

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
                        const cpu::Options& options);

/// The first step's error over all gradients, as a share of their length.
double gradient_error(const reference::Case& test_case, const cpu::Options& options);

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
