#include "api/backend.h"

#include <utility>

#include "api/runtime.h"
#include "base/error.h"
#include "learner/custom.h"

namespace paceline {

Backend::Backend(const Compute& compute, LearnerFactory custom)
    : device_(compute.device),
      custom_(std::move(custom)),
      batches_per_step_(compute.batches_per_step),
      // Twice, so that a worker that is lost is first named as such, and started again.
      timeout_seconds_(2 * compute.workers.timeout_seconds) {
  require_within("--batches-per-step", batches_per_step_.value_or(1), 1, kMaxBatchesPerStep);
  if (custom_ && (on_card() || compute.workers.stages > 1)) {
    reject("{} needs a recipe's layers, and not a learner of one's own",
           on_card() ? "--device cuda" : "--stages");
  }
}

Backend Backend::opened(int place) const {
  Backend backend = *this;
  if (on_card()) backend.card_ = cuda::open_card(place, timeout_seconds_);
  return backend;
}

Chunking Backend::chunking() const {
  // Nothing tells how much work a user's learner has.
  if (custom_) return {.least_step_seconds = 3e-3, .steps = batches_per_step_};
  if (!on_card()) return {.steps = batches_per_step_};
  return {.multiply_adds_per_second = 1e13,
          .values_moved_per_second = 2e11,
          .least_step_seconds = 1e-5,
          .multiple = batches_per_step_.value_or(1)};
}

PlanSummary Backend::summarise_plan(const Network& network, const cpu::Options& options) const {
  if (custom_) {
    const auto bytes = static_cast<double>(network.trainable_values() * sizeof(float));
    return {.memory_bytes = 2 * bytes, .gradient_bytes = bytes};
  }
  return on_card() ? cuda::summarise_plan(network, card_options(options))
                   : cpu::summarise_plan(network, options);
}

std::string Backend::name() const {
  return on_card() ? cuda::name_of(*card_) : device_name();
}

std::string Backend::describe(int threads) const {
  if (custom_) return "a custom learner";
  if (on_card()) return name();
  return fmt::format("{} thread{} ({})", threads, threads > 1 ? "s" : "", cpu::vector_target());
}

std::unique_ptr<Learner> Backend::make_learner(const Network& network,
                                               const Preprocessing& preprocessing,
                                               const cpu::Options& options,
                                               const CardUse& use) const {
  if (custom_)
    return make_custom_learner(custom_, network, preprocessing, options.augment, options.seed);
  if (!on_card()) return cpu::make_learner(network, preprocessing, options);
  cuda::Options chosen = card_options(options);
  cuda::require_agreement_with_cpu(card_, network, preprocessing, chosen);
  chosen.lasting_data = use.lasting_data;
  chosen.joined = use.peers != nullptr && cuda::join_cards(*card_, *use.peers);
  std::unique_ptr<cuda::CardLearner> learner =
      cuda::make_learner(card_, network, preprocessing, chosen);
  if (use.typical_step) learner->rehearse(*use.typical_step);
  return learner;
}

double Backend::measure_peak_flops(int threads, Precision precision) const {
  return on_card() ? cuda::measure_peak_flops(*card_, precision)
                   : cpu::measure_peak_flops(threads, precision);
}

cuda::Options Backend::card_options(const cpu::Options& options) const {
  return {options.batch_size, options.seed, options.augment, options.precision,
          batches_per_step_.value_or(cuda::kDefaultReplaySteps)};
}

}  // namespace paceline
