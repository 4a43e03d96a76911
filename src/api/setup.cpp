#include "api/setup.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "base/machine.h"
#include "data/class_weights.h"
#include "learner/custom.h"
#include "model/inference.h"

namespace paceline {
namespace {

double canonical_bytes(const Network& network) {
  double values = 0;
  for (const Parameter& parameter : network.parameters) {
    values += static_cast<double>(parameter.size());
  }
  return values * sizeof(float);
}

int best_copies(const Setup& setup) {
  return setup.settings.train.keep == Keep::kBest && !setup.splits.holdout.validation_rows.empty()
             ? 1
             : 0;
}

/// Of each worker. Up to three evaluations are alive at once, and a strategy has up to six arrays
/// like the gradients, its messages included.
double working_bytes(const Setup& setup) {
  const Settings& settings = setup.settings;
  const int arrays = state_slots(settings.optimizer) +
                     (needs_ensemble(settings.parallel, setup.placement.workers) ? 6 : 0);
  return setup.plan.memory_bytes + arrays * setup.plan.gradient_bytes +
         best_copies(setup) * canonical_bytes(setup.network) +
         3 * evaluation_bytes(setup.network.classes);
}

/// The weights, the optimizer's state and the best model, as tensors and again as the file's bytes.
/// Some strategies add about as much for each worker.
double checkpoint_bytes(const Setup& setup) {
  const Settings& settings = setup.settings;
  const bool of_each =
      settings.parallel.strategy != StrategyType::kAllReduce || settings.parallel.one_bit;
  const int copies =
      (1 + state_slots(settings.optimizer)) * (of_each ? 2 + setup.placement.workers : 1);
  return 2 * (copies + best_copies(setup)) * canonical_bytes(setup.network);
}

Pace pace_for(const Settings& settings, const Placement& placement, const Network& network,
              int64_t samples) {
  const ParallelSettings& parallel = settings.parallel;
  // Where the chunks change the result, the device and the flags must not change them.
  const Chunking chunking = depends_on_chunks(parallel)
                                ? Backend({}, placement.backend.custom()).chunking()
                                : placement.backend.chunking();
  Pace pace = choose_pace(settings.train, samples, network, chunking);
  if (chunking.steps || !needs_ensemble(parallel, placement.workers)) return pace;
  for (auto& [first, epoch] : pace.by_epoch.changes)
    epoch.chunk_steps = shared_chunk_steps(parallel, placement.workers, epoch.chunk_steps);
  return pace;
}

void require_fitting_options(const Settings& settings, const Splits& splits) {
  // The matrix grows with the square of the classes, and goes into each report and checkpoint.
  constexpr size_t kMaxConfusionClasses = 1000;
  const Shape& shape = splits.train.shape;
  if (settings.augment.any() && shape.flat) {
    reject("[augment] changes images, but the samples are flat vectors of {} values",
           shape.channels);
  }
  if (const int side = std::min(shape.height, shape.width); settings.augment.shift >= side) {
    reject(
        "augment.shift is {}, which would move a whole image of {} out of sight; it must be below "
        "{}",
        settings.augment.shift, shape.text(), side);
  }
  if (!settings.train.confusion_every.never() && splits.classes.size() > kMaxConfusionClasses) {
    reject("train.confusion_every takes at most {} classes, but the data has {}",
           kMaxConfusionClasses, splits.classes.size());
  }
}

/// Class folders are read one after another, so their samples are stored like that.
void warn_if_sorted(const Settings& settings, const Splits& splits, int batch_size) {
  const Rows& rows = splits.holdout.train_rows;
  if (settings.data.sampler != SamplerType::kInOrder || splits.classes.empty() ||
      std::ssize(rows) <= batch_size)
    return;
  if (std::ranges::is_sorted(rows, {}, [&](uint32_t row) { return splits.train.labels[row]; }))
    log::train.warn(
        "the samples are sorted by class, so in_order trains on one class at a time; set "
        "data.sampler to shuffle");
}

void settle_validation(Settings& settings, const Splits& splits) {
  if (!std::holds_alternative<Automatic>(settings.data.validation) || splits.validation) return;
  settings.data.validation = std::monostate();
  const bool plateau = settings.schedule.type == ScheduleType::kPlateau;
  if (plateau || !settings.early_stopping.patience.never()) {
    reject("{} needs samples to validate on, and the data has no such split; set data.validation",
           plateau ? "a plateau schedule" : "early stopping");
  }
}

/// These are carried out by our own kernels.
void require_fit_for_custom(const Settings& settings) {
  const auto refuse = [](bool is_set, const char* key) {
    if (is_set)
      reject("{} needs a recipe's layers; a learner of one's own must do that itself", key);
  };
  const ModelSettings& model = settings.model;
  refuse(settings.precision != Precision::kFp32, "precision");
  refuse(model.label_smoothing > 0, "model.label_smoothing");
  refuse(model.class_weights != ClassWeights(), "model.class_weights");
  refuse(model.init != Initialiser(), "model.init");
  refuse(model.bias_init.has_value(), "model.bias_init");
  refuse(settings.train.freeze, "train.freeze");
}

Splits splits_for(Settings& settings, const Data* arrays, int threads) {
  const Labels labels = settings.model.is_regression() ? Labels::kTargets : Labels::kClasses;
  if (arrays != nullptr) return open_splits(*arrays, settings.data, labels, threads);
  if (settings.data.source.empty()) reject("the recipe names no data; give --data or data.source");
  return open_splits(settings.data, labels, threads);
}

Network network_for(const Settings& settings, const Preprocessing& preprocessing,
                    const Splits& splits, const LearnerFactory& custom) {
  const Shape input = preprocessing.padded_shape();
  const int outputs = outputs_for(splits.classes);
  Network network = custom
                        ? network_of_custom(custom, settings.model, input, outputs, settings.seed)
                        : resolve_network(settings.model, input, outputs);
  if (splits.classes.empty()) {
    const auto [mean, variance] = target_moments(splits.train, splits.holdout.train_rows);
    network.target =
        settings.data.normalize_targets ? TargetScale{mean, std::sqrt(variance)} : TargetScale();
  }
  if (settings.train.freeze) network.freeze_before_last_layer();
  return network;
}

}  // namespace

Recipe read_recipe(const RecipeSource& source, Layers layers) {
  const std::string& name = source.file_or_name;
  Recipe recipe = source.text.empty()
                      ? load_recipe(name, source.overrides, layers)
                      : Recipe{name.empty() ? "recipe" : std::filesystem::path(name).stem(),
                               parse_recipe(source.text, name, source.overrides, layers)};
  if (!source.data.empty()) recipe.settings.data.source = source.data;
  return recipe;
}

Setup::Setup(Settings recipe, Placement spread, const Data* arrays)
    : placement(std::move(spread)), settings(std::move(recipe)) {
  const LearnerFactory& custom = placement.backend.custom();
  if (custom) require_fit_for_custom(settings);
  splits = splits_for(settings, arrays, placement.threads);
  require_learnable(splits);
  settle_validation(settings, splits);
  const Holdout& holdout = splits.holdout;
  preprocessing = fit_preprocessing(splits.train, holdout.train_rows, settings.data, splits.form,
                                    placement.threads);
  class_weights =
      resolve_class_weights(settings.model.class_weights, splits.classes,
                            class_counts(splits.train, holdout.train_rows, splits.classes.size()));
  network = network_for(settings, preprocessing, splits, custom);
  settings.model = network.model;
  pace = pace_for(settings, placement, network, std::ssize(holdout.train_rows));
  require_fitting_options(settings, splits);
  warn_if_sorted(settings, splits, pace.largest_batch);
  const int smallest = network.smallest_training_batch();
  require_workable(settings, placement.workers, placement.stages, smallest);
  options = {.threads = placement.threads,
             .batch_size = largest_part(settings.parallel, placement.workers, placement.stages,
                                        pace.largest_batch, smallest),
             .seed = settings.seed,
             .augment = settings.augment,
             .precision = settings.precision};
  plan = placement.backend.summarise_plan(network, options);
}

Provenance Setup::provenance() const {
  const std::optional<Dataset>& validation = splits.validation;
  Provenance traced =
      trace_provenance(settings, splits.train, validation ? &*validation : nullptr, splits.classes);
  if (!placement.backend.custom()) return traced;
  std::string& tensors = traced.data["learner's tensors"];
  for (const Parameter& tensor : network.parameters)
    tensors += fmt::format("{}{}[{}] ", tensor.is_statistic() ? "~" : "", tensor.name,
                           fmt::join(tensor.shape, ","));
  return traced;
}

double Setup::training_bytes() const {
  return working_bytes(*this) + checkpoint_bytes(*this);
}

double Setup::card_bytes() const {
  if (!placement.backend.on_card()) return 0;
  return plan.card_bytes + state_slots(settings.optimizer) * plan.gradient_bytes;
}

void Setup::require_memory_to_train() const {
  require_memory(
      placement.on_host * working_bytes(*this) +
          (placement.has_first ? checkpoint_bytes(*this) : 0),
      fmt::format(
          "training this model ({} parameters, batch size {}{})", network.trainable_values(),
          pace.largest_batch,
          placement.on_host > 1 ? fmt::format(", {} workers here", placement.on_host) : ""));
}

double inference_bytes(const Network& network, const PlanSummary& plan) {
  return plan.memory_bytes + canonical_bytes(network) + evaluation_bytes(network.classes);
}

}  // namespace paceline
