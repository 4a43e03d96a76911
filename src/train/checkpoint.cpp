#include "train/checkpoint.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "recipe/recipe.h"
#include "train/divergence.h"

template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& to, const std::optional<T>& value) {
    to = value ? json(*value) : json();
  }
  static void from_json(const json& from, std::optional<T>& value) {
    value = from.is_null() ? std::nullopt : std::optional(from.get<T>());
  }
};

namespace paceline {

// These names are the file's keys, so renaming a member takes a new format version.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Position, step, samples, epoch, cursor)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tally, samples, correct, loss)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Plateau, baseline, stalls, cuts)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Patience, lowest_score, last_gain)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BestModel, step, loss, accuracy)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TrainingState, position, train_seconds, learning_rate,
                                   steered_rate, epoch_sums, curve_sums, confusion, validated_step,
                                   plateau, patience, best)

namespace {

using nlohmann::json;

constexpr int kFormatVersion = 2;

// The starts of the attached tensors' names.
constexpr std::array<std::string_view, 2> kOptimizerSlots{"first.", "second."};
constexpr std::string_view kBest = "best.";
constexpr std::string_view kStrategy = "strategy.";

Attachment encode(Checkpoint& checkpoint) {
  const json text{{"format", kFormatVersion},
                  {"recipe", print_recipe(checkpoint.provenance.settings)},
                  {"data", checkpoint.provenance.data},
                  {"state", checkpoint.state},
                  {"workers", checkpoint.ensemble.workers},
                  {"counters", checkpoint.ensemble.counters},
                  {"metrics_bytes", checkpoint.metrics_bytes}};
  Attachment attachment{text.dump()};
  for (const int slot : {0, 1}) {
    add_prefixed(attachment.tensors, kOptimizerSlots[slot], std::move(checkpoint.optimizer[slot]));
  }
  if (checkpoint.state.best)
    add_prefixed(attachment.tensors, kBest, std::move(checkpoint.state.best->weights));
  add_prefixed(attachment.tensors, kStrategy, std::move(checkpoint.ensemble.tensors));
  return attachment;
}

void decode(Attachment attachment, Checkpoint& checkpoint) {
  json text = json::parse(attachment.text);
  require_known_format("checkpoint format", text.at("format"), kFormatVersion);
  if (text.at("format") == 1) text.at("state")["steered_rate"] = nullptr;
  checkpoint.provenance.settings =
      parse_recipe(text.at("recipe").get<std::string>(), "its recipe", {}, Layers::kEither);
  text.at("data").get_to(checkpoint.provenance.data);
  text.at("state").get_to(checkpoint.state);
  checkpoint.ensemble = {text.at("workers"), take_prefixed(attachment.tensors, kStrategy),
                         text.at("counters")};
  text.at("metrics_bytes").get_to(checkpoint.metrics_bytes);
  for (const int slot : {0, 1}) {
    checkpoint.optimizer[slot] = take_prefixed(attachment.tensors, kOptimizerSlots[slot]);
  }
  if (checkpoint.state.best)
    checkpoint.state.best->weights = take_prefixed(attachment.tensors, kBest);
}

/// A checksum tells of damage, but not of a file that another program wrote, and these are indices.
bool indices_fit(const TrainingState& state, const Job& job) {
  const Position& at = state.position;
  const auto spans_classes = [&](const auto& counts) {
    return std::ssize(counts) == job.head.classes;
  };
  const Confusion& confusion = state.confusion;
  return at.step >= 0 && at.epoch >= 0 && state.patience.last_gain.epoch >= 0 && at.cursor >= 0 &&
         at.cursor <= job.pace.by_epoch.at(at.epoch).samples &&
         (confusion.empty() ||
          (spans_classes(confusion) && std::ranges::all_of(confusion, spans_classes)));
}

void restore_tensors(const Checkpoint& checkpoint, const Job& job) {
  if (!indices_fit(checkpoint.state, job)) reject("its state does not fit its own recipe and data");
  const Position& at = checkpoint.state.position;
  if (at.step > job.pace.steps) {
    reject(
        "it is at step {}, in epoch {}, but this recipe ends at step {}; ask for more epochs or "
        "steps",
        at.step, at.epoch + 1, job.pace.steps);
  }
  job.learner.pack(checkpoint.model.weights, job.learner.weights());
  for (const int slot : {0, 1})
    job.learner.pack(checkpoint.optimizer[slot], job.optimizer.state(slot));
}

/// Gives the other workers what the first has restored.
void share(TrainingState& state, const Job& job) {
  Communicator& peers = job.ensemble->peers();
  const std::span<float> weights = job.learner.weights();
  for (const std::span<float> values : {weights, job.optimizer.state(0), job.optimizer.state(1)}) {
    peers.broadcast(std::as_writable_bytes(values), 0);
  }
  std::vector<float> best(weights.size());
  if (state.best) job.learner.pack(state.best->weights, best);
  state = json::parse(broadcast_text(peers, json(state).dump())).get<TrainingState>();
  if (!state.best) return;
  peers.broadcast(std::as_writable_bytes(std::span(best)), 0);
  state.best->weights = job.learner.unpack(best);
}

}  // namespace

void capture_tensors(Checkpoint& checkpoint, const Job& job) {
  require_finite_weights(job, checkpoint.state.position.step);
  if (job.ensemble != nullptr) {
    checkpoint.ensemble = job.ensemble->save();
    if (job.ensemble->peers().rank() > 0) return;
  }
  checkpoint.model.weights = job.learner.unpack(job.learner.weights());
  for (const int slot : {0, 1})
    checkpoint.optimizer[slot] = job.learner.unpack(job.optimizer.state(slot));
}

TrainingState restore(Checkpoint checkpoint, const Job& job) {
  if (job.is_first()) restore_tensors(checkpoint, job);
  if (job.ensemble != nullptr) {
    share(checkpoint.state, job);
    job.ensemble->restore(std::move(checkpoint.ensemble));
  }
  return std::move(checkpoint.state);
}

void save_checkpoint(Checkpoint checkpoint, const std::filesystem::path& file) {
  checkpoint.model.checkpoint = encode(checkpoint);
  write_atomically(file, encode_model(std::move(checkpoint.model)));
}

Checkpoint load_checkpoint(const std::filesystem::path& file) {
  Checkpoint checkpoint{.model = load_model(file, Layers::kEither)};
  naming_file(file, [&] {
    if (!checkpoint.model.checkpoint) reject("it is a model, with no state of a run");
    try {
      decode(*std::exchange(checkpoint.model.checkpoint, {}), checkpoint);
    } catch (const json::exception& error) {
      reject("its state is malformed: {}", error.what());
    }
  });
  return checkpoint;
}

}  // namespace paceline
