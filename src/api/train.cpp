#include "paceline/train.h"

#include <algorithm>
#include <utility>

#include "api/runtime.h"
#include "api/setup.h"
#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "data/catalogue.h"
#include "model/inference.h"
#include "report/checkpoints.h"
#include "report/progress_display.h"
#include "train/loop.h"

namespace paceline {
namespace {

class Callback : public Observer {
 public:
  explicit Callback(std::function<void(const Progress&)> call) : call_(std::move(call)) {}

  void observe(const Progress& progress) override {
    if (call_) call_(progress);
  }

 private:
  std::function<void(const Progress&)> call_;
};

/// The recipe for the run folder, with paths that hold from any working directory.
std::string recipe_record(Settings settings) {
  const auto anchor = [](std::string& source) {
    if (find_named_set(source) == nullptr) source = std::filesystem::absolute(source).string();
  };
  anchor(settings.data.source);
  if (auto* path = std::get_if<std::string>(&settings.data.validation)) anchor(*path);
  return print_recipe(settings);
}

Provenance provenance_of(const Setup& setup) {
  const std::optional<Dataset>& validation = setup.holdout.separate;
  return trace_provenance(setup.settings, setup.splits.train, validation ? &*validation : nullptr,
                          setup.splits.classes);
}

void announce(const Setup& setup, const Position& start) {
  const Pace& pace = setup.pace;
  const int64_t samples = std::ssize(setup.holdout.train_rows);
  log::train.info(fmt::format(
      "training: parameters {}, samples {}, batch size {}, steps {}, threads {} ({})",
      setup.network.trainable_values(), samples, pace.by_epoch.at(start.epoch).batch_size,
      pace.steps, setup.plan.threads, cpu::vector_target()));
  if (std::ranges::any_of(pace.by_epoch.changes,
                          [&](const auto& from) { return from.second.samples < samples; })) {
    log::train.info("note: an epoch's last batch is left out: one sample is too few for batch_norm");
  }
  if (start.step > 0)
    log::train.info(fmt::format("resuming after step {}, in epoch {}", start.step, start.epoch + 1));
}

/// One call's part of a run, from where its folder is first written to.
class Run {
 public:
  Run(const Setup& setup, const Job& job, const RunFolder& folder, const TrainOptions& options,
      Resumption start, Provenance provenance)
      : setup_(setup),
        job_(job),
        folder_(folder),
        state_(std::move(start.state)),
        metrics_(folder.metrics_file(), start.metrics_bytes),
        checkpoints_(folder, job, state_, metrics_,
                     {setup.model_without_weights(), std::move(provenance)}),
        callback_(options.on_progress),
        observers_{&metrics_, &checkpoints_, &callback_} {
    if (!options.show_progress) return;
    announce(setup, state_.position);
    const double share_done =
        static_cast<double>(state_.position.samples) / std::max(1.0, job.pace.samples);
    display_ = make_progress_display(setup.splits.classes, share_done);
    observers_.push_back(display_.get());
  }

  TrainResult train(const Interruption& interruption) {
    const StopReason reason = run_training(job_, state_, observers_, interruption);
    TrainResult result{.run_dir = folder_.path(),
                       .classes = setup_.splits.classes,
                       .steps = state_.position.step,
                       .samples = state_.position.samples,
                       .train_seconds = state_.train_seconds,
                       .stop_reason = reason};
    if (result.steps > 0) result.train_loss = state_.epoch_sums.mean_loss();
    if (is_finished(reason)) {
      finish(result);
    } else {
      checkpoints_.save();
    }
    return result;
  }

 private:
  void finish(TrainResult& result) {
    // It lets the run be made longer, and be finished again if the model cannot be written.
    checkpoints_.try_to_save();
    result.validation = conclude_training(job_, state_, observers_);
    result.best_step = state_.best ? state_.best->step : state_.position.step;

    Learner& learner = job_.learner;
    StoredModel model = setup_.model_without_weights();
    model.weights = learner.unpack(learner.weights().values);
    folder_.store_model(encode_model(std::move(model)));
    if (setup_.splits.test) result.test = test_on(*setup_.splits.test);
  }

  Evaluation test_on(const Dataset& test) const {
    try {
      return evaluate(job_.learner, test, all_rows(test), job_.head);
    } catch (const NonFiniteOutput& error) {
      fail("{}, so the model has no test score; it is saved as {}", error.what(),
           folder_.model_file().string());
    }
  }

  const Setup& setup_;
  const Job& job_;
  const RunFolder& folder_;
  TrainingState state_;
  MetricsLog metrics_;
  CheckpointKeeper checkpoints_;
  Callback callback_;
  std::unique_ptr<Observer> display_;
  std::vector<Observer*> observers_;
};

/// The time limit counts from now.
Interruption interruption_for(const TrainOptions& options) {
  return [&options, clock = Stopwatch()]() -> std::optional<StopReason> {
    if (options.should_stop && options.should_stop()) return StopReason::kInterrupted;
    if (options.time_limit_seconds && clock.seconds() >= *options.time_limit_seconds)
      return StopReason::kTimeLimit;
    return std::nullopt;
  };
}

TrainResult train_recipe(const RecipeSource& source, const TrainOptions& options) {
  const Interruption interruption = interruption_for(options);
  const int threads = thread_count(options.compute);
  const Recipe recipe = read_recipe(source);
  const RunFolder folder(options.out, recipe.name,
                         options.resume ? RunFolder::Use::kResume : RunFolder::Use::kNewRun);
  const bool resumes = !folder.checkpoint_steps().empty();
  const Setup setup(recipe.settings, threads);
  const Engine engine(setup, resumes ? std::filesystem::path() : options.init);
  const Job job = engine.job();
  Provenance provenance = provenance_of(setup);
  Resumption start = resumes ? resume(folder, job, provenance) : Resumption{};

  // Nothing is refused from here on, so now the folder may be written to.
  if (options.on_start) options.on_start();
  write_atomically(folder.recipe_file(), recipe_record(setup.settings));
  return Run(setup, job, folder, options, std::move(start), std::move(provenance))
      .train(interruption);
}

}  // namespace

TrainResult train(const RecipeSource& recipe, const TrainOptions& options) {
  return explain_bad_alloc("training", [&] { return train_recipe(recipe, options); });
}

}  // namespace paceline
