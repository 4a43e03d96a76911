#include "api/setup.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/machine.h"
#include "graph/initialise.h"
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

std::unique_ptr<cpu::ProfilingLearner> start_learner(const Setup& setup,
                                                     const std::filesystem::path& init) {
  require_memory(setup.training_bytes(),
                 fmt::format("training this model ({} parameters, batch size {})",
                             setup.network.trainable_values(), setup.pace.largest_batch));
  const Tensors weights = init.empty() ? initial_weights(setup.network, setup.settings.seed)
                                       : load_weights(init, setup.model_without_weights());
  auto learner = cpu::make_learner(setup.network, setup.preprocessing, setup.options);
  learner->pack(weights, learner->weights().values);
  return learner;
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

}  // namespace

Recipe read_recipe(const RecipeSource& source) {
  Recipe recipe = load_recipe(source.file_or_name, source.overrides);
  if (!source.data.empty()) recipe.settings.data.source = source.data;
  return recipe;
}

Setup::Setup(Settings recipe, int threads) : settings(std::move(recipe)) {
  if (settings.data.source.empty()) reject("the recipe names no data; give --data or data.source");
  splits = open_splits(settings.data.source);
  if (splits.classes.size() < 2) {
    reject(
        "every sample of {} has the label {}, but training needs at least two classes; are its "
        "labels right?",
        splits.train.origin, splits.classes.front());
  }
  holdout = hold_out(splits, settings.data);
  preprocessing = fit_preprocessing(splits.train, holdout.train_rows, settings.data);
  network = resolve_network(settings.model, preprocessing.padded_shape(),
                            static_cast<int>(splits.classes.size()));
  settings.model = network.model;
  pace = choose_pace(settings.train, std::ssize(holdout.train_rows), network);
  require_fitting_options(settings, splits);
  options = {.threads = threads,
             .batch_size = pace.largest_batch,
             .seed = settings.seed,
             .augment = settings.augment};
  plan = cpu::summarise_plan(network, options);
}

double Setup::training_bytes() const {
  // A checkpoint has the weights, the optimizer's state and the best model, as tensors and again as
  // its file's bytes. Up to three evaluations are alive at once.
  const int slots = state_slots(settings.optimizer);
  const int best = settings.train.keep == Keep::kBest && !holdout.validation_rows.empty() ? 1 : 0;
  return plan.memory_bytes + slots * plan.gradient_bytes +
         (2 * (1 + slots + best) + best) * canonical_bytes(network) +
         3 * evaluation_bytes(network.classes);
}

double inference_bytes(const Network& network, const cpu::PlanSummary& plan) {
  return plan.memory_bytes + canonical_bytes(network) + evaluation_bytes(network.classes);
}

Engine::Engine(const Setup& setup, const std::filesystem::path& init)
    : setup_(setup),
      learner_(start_learner(setup, init)),
      optimizer_(setup.settings.optimizer, learner_->gradients().values.size(),
                 learner_->groups()) {}

Job Engine::job() const {
  const Holdout& holdout = setup_.holdout;
  return {.settings = setup_.settings,
          .pace = setup_.pace,
          .head = setup_.network.head(),
          .training = {&setup_.splits.train, holdout.train_rows},
          .validation = {&holdout.validation_data(setup_.splits), holdout.validation_rows},
          .learner = *learner_,
          .optimizer = optimizer_};
}

}  // namespace paceline
