#include "api/engine.h"

#include <map>
#include <string>

#include "base/error.h"

namespace paceline {
namespace {

/// Each host reads its own files, and the layout of the weights depends on the instruction set.
void require_same_job(const Setup& setup, Communicator& peers) {
  const Provenance provenance = setup.provenance();
  std::map<std::string, std::string> parts = provenance.data;
  // All workers must have the same parts, or they would not make the same calls.
  parts.try_emplace("learner's tensors");
  parts.try_emplace("validation samples");
  parts.try_emplace("validation labels");
  if (setup.splits.test) add_fingerprints(parts, "test", *setup.splits.test);
  parts.try_emplace("test samples");
  parts.try_emplace("test labels");
  parts["recipe"] = print_recipe(provenance.settings);
  parts["--stages"] = std::to_string(setup.placement.stages);
  const Backend& backend = setup.placement.backend;
  parts["--device"] = backend.device_name();
  parts["--batches-per-step"] = std::to_string(backend.batches_per_step().value_or(0));
  parts["version of Paceline"] = version();
  parts["instruction set; choose one that all have with --simd"] =
      backend.on_card() ? "" : cpu::vector_target();
  for (const auto& [part, value] : parts) {
    if (broadcast_text(peers, value) != value) reject("it differs from worker 0 in its {}", part);
  }
}

CardUse card_use(const Setup& setup, Communicator& peers) {
  const Splits& splits = setup.splits;
  CardUse use{.lasting_data = {&splits.train, &splits.validation_data()}};
  if (peers.size() == 1) {
    const std::span<const uint32_t> rows = splits.holdout.train_rows;
    Batch batch{&splits.train, rows.first(setup.pace.by_epoch.at(0).batch_size)};
    batch.stand_alone();
    use.typical_step = {batch,
                        {.clip_norm = static_cast<float>(setup.settings.optimizer.clip_norm)}};
  } else if (is_launched() && setup.placement.stages == 1 &&
             sums_plainly(setup.settings.parallel)) {
    use.peers = &peers;
  }
  return use;
}

std::unique_ptr<Learner> start_learner(const Setup& setup, Communicator& peers,
                                       const Start& given) {
  const bool is_first = peers.rank() == 0;
  const Start start = is_first ? given : Start();
  // A user's learner has starting weights of its own.
  const Tensors weights =
      start.is_given() || !setup.placement.backend.custom()
          ? starting_weights(setup.model_without_weights(), start, setup.settings.seed)
          : Tensors();
  if (is_launched()) require_same_job(setup, peers);
  // Simulated workers share a card, each with queues of its own.
  const Backend& shared = setup.placement.backend;
  const Backend own = is_first || is_launched() ? shared : shared.opened();
  auto learner =
      own.make_learner(setup.network, setup.preprocessing, setup.options, card_use(setup, peers));
  if (!weights.empty()) learner->pack(weights, learner->weights());
  return learner;
}

}  // namespace

Engine::Engine(const Setup& setup, Communicator& peers, const Start& start)
    : setup_(setup),
      learner_(start_learner(setup, peers, start)),
      optimizer_(setup.settings.optimizer, learner_->gradients().size(), learner_->groups()) {
  if (!needs_ensemble(setup.settings.parallel, peers.size())) return;
  ensemble_.emplace(Worker{setup.settings.parallel, peers, *learner_, optimizer_,
                           setup.placement.stages, setup.network.smallest_training_batch()});
}

std::optional<ParallelReport> Engine::parallel_report(const Workers& asked) {
  if (!ensemble_) return std::nullopt;
  ParallelReport report{name_of(setup_.settings.parallel.strategy), setup_.placement.workers,
                        setup_.placement.stages, ensemble_->strategy().staleness()};
  if (asked.simulate) {
    const Usage usage = ensemble_->usage_per_step();
    report.simulated = {usage.bytes, usage.messages, usage.seconds, asked.link};
  }
  return report;
}

Job Engine::job() {
  const Holdout& holdout = setup_.splits.holdout;
  return {.settings = setup_.settings,
          .pace = setup_.pace,
          .head = setup_.network.head(),
          .training = {&setup_.splits.train, holdout.train_rows},
          .validation = {&setup_.splits.validation_data(), holdout.validation_rows},
          .learner = ensemble_ ? static_cast<Learner&>(*ensemble_) : *learner_,
          .optimizer = optimizer_,
          .ensemble = ensemble_ ? &*ensemble_ : nullptr,
          .class_weights = setup_.class_weights};
}

}  // namespace paceline
