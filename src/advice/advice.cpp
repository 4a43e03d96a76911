#include "advice/advice.h"

#include <algorithm>
#include <cmath>

#include "advice/plans.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "base/wording.h"
#include "data/class_weights.h"
#include "model/model_file.h"

namespace paceline::advice {
namespace {

Splits open_data(const Data* arrays, Labels labels, const std::optional<StoredModel>& base,
                 int threads, Draft& draft) {
  DataSettings& data = draft.settings.data;
  if (base && !base->preprocessing.shape.flat) {
    data.shape = base->preprocessing.shape;
    data.pad = base->preprocessing.pad;
    draft.explain("data.shape", "As the model takes its images.");
  }
  if (arrays != nullptr) return open_splits(*arrays, data, labels, threads);
  const SplitReaders readers = find_source(data.source);
  settle_label(data, readers);
  if (readers.table) plan_columns(*readers.table, threads, draft);
  if (readers.typical_shape && !data.shape) {
    data.shape = working_shape(readers.typical_shape());
    draft.explain("data.shape",
                  "Channels, height and width that every image is resized to. Larger ones show "
                  "more and take longer.");
  }
  return open_splits(data, labels, threads);
}

void describe_task(const Splits& splits, Labels labels, Draft& draft) {
  const Dataset& train = splits.train;
  const bool regression = splits.classes.empty();
  draft.explain("", "{} {}, {}.", grouped(train.size),
                train.shape.flat ? fmt::format("samples of {} features", train.shape.text())
                                 : "images of " + train.shape.text(),
                regression ? "each with a number to predict"
                           : fmt::format("in {} classes: {}", splits.classes.size(),
                                         excerpt(joined(splits.classes))));
  if (draft.settings.data.label)
    draft.explain("data.label",
                  "The column to predict. For another, give --label to paceline init.");
  if (!regression) return;
  if (labels == Labels::kEither)
    log::data.info(
        "note: the labels are taken for numbers to predict; --task classification makes them "
        "classes");
  draft.settings.model.loss = Loss::kMse;
  draft.settings.train.monitor = Monitor::kLoss;
  draft.explain("model.loss",
                "With one output, this predicts a number, in the labels' own units.{}",
                labels == Labels::kEither
                    ? " If those are classes, give --task classification to paceline init."
                    : "");
}

/// Returns the samples that are left to train on.
int64_t plan_validation(const Splits& splits, Draft& draft) {
  constexpr int64_t kLeastSamples = 20;
  constexpr int64_t kMostHeld = 5000;
  DataSettings& data = draft.settings.data;
  if (!std::holds_alternative<Automatic>(data.validation))
    return std::ssize(splits.holdout.train_rows);
  const int64_t samples = splits.train.size;
  const int64_t spare = samples - std::ssize(splits.classes);
  if (splits.validation) {
    draft.explain("data.validation", "The data's own {} samples choose the model that is saved.",
                  grouped(splits.validation->size));
  } else if (spare < kLeastSamples) {
    data.validation = std::monostate();
    draft.explain(
        "data.validation",
        "There are too few samples to hold any out, so nothing tells how good the model is.");
  } else {
    data.validation = std::min({kMostHeld, samples / 10, spare});
    draft.explain("data.validation",
                  "These samples are held out of training, and choose the model that is saved.");
  }
  return std::ssize(split_rows(splits.train, data).train_rows);
}

void note_imbalance(const Splits& splits, Draft& draft) {
  constexpr int64_t kNotableRatio = 3;
  if (splits.classes.empty()) return;
  const auto [least, most] = std::ranges::minmax(
      class_counts(splits.train, all_rows(splits.train), splits.classes.size()));
  if (most < kNotableRatio * least) return;
  draft.explain(
      "model.class_weights",
      "The classes have from {} to {} samples. To find more of the rare ones, at some cost in "
      "accuracy, add class_weights = \"balanced\", and monitor = \"loss\" under [train].",
      grouped(least), grouped(most));
}

void plan_fine_tuning(const Problem& problem, const StoredModel& base, const std::string& file,
                      Draft& draft) {
  const Shape& shape = problem.splits.train.shape;
  if (shape != base.preprocessing.shape) {
    reject("{} takes samples of {}, but those of {} are {}{}", file,
           base.preprocessing.shape.text(), problem.splits.train.origin, shape.text(),
           problem.splits.form.table.columns.empty()
               ? ""
               : "; a table must have the same columns and categories");
  }
  Settings& settings = draft.settings;
  settings.model.layers = base.network.model.layers;
  settings.model.layers.resize(base.network.last_layer());
  settings.model.layers.emplace_back(dense(problem.outputs)).rate_multiplier = {10, 10};
  draft.explain("",
                "Train it with --init {} --new-last-layer, and with --freeze to keep the other "
                "layers as they are.",
                file);
  draft.explain(
      "model.layers",
      "Those of the model, with a last layer for these labels, which learns ten times as fast.");
  if (!shape.flat) plan_augmentation(problem, draft);
  settings.train.epochs = epochs_for(problem, settings.model, 3, 40);
  settings.train.batch_size = problem.batch_size();
  settings.optimizer.learning_rate = 0.0003;
  settings.optimizer.weight_decay = 0.01;
}

void plan_schedule(const Problem& problem, Draft& draft) {
  Settings& settings = draft.settings;
  settings.optimizer.type = OptimizerType::kAdamW;
  draft.explain("optimizer.weight_decay",
                "Pulls weights to zero. More helps if validation is far worse than training.");
  draft.explain("train.epochs",
                "Set by the work of an epoch, to take minutes at most. More epochs usually give a "
                "better model.");
  settings.schedule = {.type = ScheduleType::kLinear, .warmup = 0.1};
  draft.explain("schedule.type", "The rate climbs for a tenth of the run, and then falls to zero.");
  if (problem.samples == problem.splits.train.size && !problem.splits.validation) return;
  draft.explain(
      "train.keep",
      "The epoch that validates best is saved, so a run that goes on to overfit does no harm.");
}

}  // namespace

int64_t epochs_for(const Problem& problem, const ModelSettings& model, int64_t least,
                   int64_t most) {
  // Of the forward pass, in a minute of training; and the longest that `least` may stretch that to.
  constexpr double kMultiplyAddsInMinute = 3e12;
  constexpr double kMostMinutes = 8;
  const Network network = resolve_network(model, problem.splits.train.shape, problem.outputs);
  const double in_minute =
      kMultiplyAddsInMinute / static_cast<double>(problem.samples * network.multiply_adds());
  const double wanted = std::clamp<double>(in_minute, least, most);
  return std::max<int64_t>(1, std::llround(std::min(wanted, kMostMinutes * in_minute)));
}

std::string write_recipe(const DataSettings& given, const Data* arrays, Labels labels,
                         const std::filesystem::path& base_file, int threads) {
  const std::optional<StoredModel> base =
      base_file.empty() ? std::nullopt : std::optional(load_model(base_file));
  Draft draft;
  draft.settings.data = given;
  const Splits splits = open_data(arrays, labels, base, threads, draft);
  require_learnable(splits);
  describe_task(splits, labels, draft);
  const Problem problem{splits, plan_validation(splits, draft), outputs_for(splits.classes)};
  if (base) {
    plan_fine_tuning(problem, *base, base_file, draft);
  } else {
    (splits.train.shape.flat ? plan_for_features : plan_for_images)(problem, draft);
  }
  note_imbalance(splits, draft);
  plan_schedule(problem, draft);
  anchor_paths(draft.settings.data);
  return draft.text();
}

}  // namespace paceline::advice
