#include "paceline/train.h"

#include <utility>

#include "api/runtime.h"
#include "api/setup.h"
#include "base/files.h"
#include "base/log.h"
#include "data/catalogue.h"
#include "model/inference.h"
#include "report/metrics.h"
#include "report/progress_display.h"
#include "report/run_folder.h"
#include "train/loop.h"

namespace paceline {
namespace {

class Callback : public Observer {
 public:
  explicit Callback(std::function<void(const Progress&)> call) : call_(std::move(call)) {}

  void observe(const Progress& progress) override { call_(progress); }

 private:
  std::function<void(const Progress&)> call_;
};

std::vector<std::unique_ptr<Observer>> make_observers(const RunFolder& folder,
                                                      const TrainOptions& options) {
  std::vector<std::unique_ptr<Observer>> observers;
  observers.push_back(make_metrics_log(folder.metrics_file()));
  if (options.show_progress) observers.push_back(make_progress_display());
  if (options.on_progress) observers.push_back(std::make_unique<Callback>(options.on_progress));
  return observers;
}

/// The recipe for the run folder, with paths that hold from any working directory.
std::string recipe_record(Settings settings) {
  const auto anchor = [](std::string& source) {
    if (find_named_set(source) == nullptr) source = std::filesystem::absolute(source).string();
  };
  anchor(settings.data.source);
  if (auto* path = std::get_if<std::string>(&settings.data.validation)) anchor(*path);
  return print_recipe(settings);
}

void announce(const Setup& setup) {
  const Pace& pace = setup.pace;
  const int64_t samples = std::ssize(setup.holdout.train_rows);
  log::info(
      fmt::format("training: parameters {}, samples {}, batch size {}, steps {}, threads {} ({})",
                  setup.network.trainable_values(), samples, pace.batch_size, pace.steps,
                  setup.plan.threads, cpu::vector_target()));
  if (pace.epoch_samples < samples) {
    log::info("note: each epoch's last batch is left out: one sample is too few for batch_norm");
  }
}

TrainResult summarise(const Setup& setup, TrainingState state) {
  TrainResult result{.classes = setup.splits.classes,
                     .steps = state.position.step,
                     .samples = state.position.samples,
                     .train_seconds = state.train_seconds,
                     .stop_reason = setup.settings.train.steps ? "steps" : "epochs",
                     .best_step = state.best ? state.best->step : state.position.step};
  if (state.epoch_sums.samples > 0) {
    result.train_loss = state.epoch_sums.loss / static_cast<double>(state.epoch_sums.samples);
  }
  if (state.best) result.validation = std::move(state.best->validation);
  return result;
}

TrainResult train_recipe(const RecipeSource& source, const TrainOptions& options) {
  const int threads = thread_count(options.compute);
  const Recipe recipe = read_recipe(source);
  const RunFolder folder(options.out, recipe.name);
  const Setup setup(recipe.settings, threads);
  const Engine engine(setup, options.init);

  // Nothing is refused from here on, so now the folder may come to hold a run.
  write_atomically(folder.recipe_file(), recipe_record(setup.settings));
  if (options.show_progress) announce(setup);
  TrainingState state;
  run_training(engine.job(), state, make_observers(folder, options));
  TrainResult result = summarise(setup, std::move(state));
  result.run_dir = folder.path();

  Learner& learner = engine.learner();
  save_model({setup.network, setup.preprocessing, setup.splits.classes,
              learner.unpack(learner.weights().values)},
             folder.model_file());
  if (const std::optional<Dataset>& test = setup.splits.test) {
    result.test = evaluate(learner, *test, all_rows(*test), setup.network.classes);
  }
  return result;
}

}  // namespace

TrainResult train(const RecipeSource& recipe, const TrainOptions& options) {
  return explain_bad_alloc("training", [&] { return train_recipe(recipe, options); });
}

}  // namespace paceline
