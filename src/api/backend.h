#pragma once

#include <memory>
#include <optional>
#include <string>

#include "cpu/cpu.h"
#include "cuda/backend.h"
#include "paceline/learner.h"
#include "paceline/runtime.h"
#include "train/pace.h"

namespace paceline {

/// What only a learner on a card can use.
struct CardUse {
  /// See cuda::Options.
  std::vector<const Dataset*> lasting_data;
  /// The workers whose gradients it may sum by itself. All of them must make a learner together.
  Communicator* peers = nullptr;
  /// A step like most of those to come.
  std::optional<Step> typical_step;
};

/// The CPU, a card or a user's learner, as the rest of the API sees each. Options are given in the
/// CPU's terms.
class Backend {
 public:
  Backend() = default;
  /// It can plan at once. Throws InputError if `compute` is wrong.
  explicit Backend(const Compute& compute, LearnerFactory custom = {});

  /// With a card of its own, which `name`, `describe`, `make_learner` and `measure_peak_flops`
  /// need. `place` is the worker's on its host. Throws InputError if there is none.
  Backend opened(int place = 0) const;

  bool on_card() const { return device_ == Device::kCuda; }
  /// Empty unless the user brings a learner.
  const LearnerFactory& custom() const { return custom_; }
  /// "cpu" or "cuda".
  std::string device_name() const { return on_card() ? "cuda" : "cpu"; }
  std::optional<int> batches_per_step() const { return batches_per_step_; }
  Chunking chunking() const;
  PlanSummary summarise_plan(const Network& network, const cpu::Options& options) const;

  /// "cpu", or the card's model.
  std::string name() const;
  /// Such as "2 threads (avx2)", or the card's model.
  std::string describe(int threads) const;
  /// Pack some weights into it. A card must first agree with the CPU on this network. All but a
  /// user's are a ProfilingLearner.
  std::unique_ptr<Learner> make_learner(const Network& network, const Preprocessing& preprocessing,
                                        const cpu::Options& options, const CardUse& use = {}) const;
  double measure_peak_flops(int threads, Precision precision) const;

 private:
  cuda::Options card_options(const cpu::Options& options) const;

  Device device_ = Device::kCpu;
  LearnerFactory custom_;
  std::optional<int> batches_per_step_;
  double timeout_seconds_ = 0;
  std::shared_ptr<cuda::Card> card_;
};

}  // namespace paceline
