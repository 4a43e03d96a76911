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

void announce_workers(const Setup& setup, const Strategy& strategy, const Position& start) {
  const EpochPace epoch = setup.pace.by_epoch.at(start.epoch);
  const Placement& placement = setup.placement;
  const int replicas = placement.workers / placement.stages;
  log::parallel.info(
      fmt::format("workers {}, samples of a batch for each {:.4g}: {}", placement.workers,
                  static_cast<double>(epoch.batch_size) / replicas, strategy.describe()));
  const ParallelSettings& settings = setup.settings.parallel;
  if (settings.strategy != StrategyType::kElastic &&
      settings.strategy != StrategyType::kBlockMomentum)
    return;
  log::parallel.info(
      fmt::format("rounds in an epoch: {:.3g}",
                  static_cast<double>(epoch.steps()) / static_cast<double>(settings.period)));
  if (settings.period > epoch.steps()) {
    log::parallel.warn(fmt::format(
        "parallel.period is {} steps, but an epoch has only {}, so the workers rarely meet",
        settings.period, epoch.steps()));
  }
}

void announce(const Setup& setup, const Job& job, const Position& start) {
  const Pace& pace = setup.pace;
  const int64_t samples = std::ssize(setup.holdout.train_rows);
  log::train.info(fmt::format(
      "training: parameters {}, samples {}, batch size {}, steps {}, threads {} ({})",
      setup.network.trainable_values(), samples, pace.by_epoch.at(start.epoch).batch_size,
      pace.steps, setup.plan.threads, cpu::vector_target()));
  if (job.ensemble != nullptr) announce_workers(setup, job.ensemble->strategy(), start);
  if (std::ranges::any_of(pace.by_epoch.changes,
                          [&](const auto& from) { return from.second.samples < samples; })) {
    log::train.info(
        "note: an epoch's last batch is left out: one sample is too few for batch_norm");
  }
  if (start.step > 0)
    log::train.info(
        fmt::format("resuming after step {}, in epoch {}", start.step, start.epoch + 1));
}

/// The files that the first worker keeps up while the run lasts.
struct Records {
  Records(const RunFolder& run_folder, const Resumption& start)
      : folder(run_folder),
        metrics(folder.metrics_file(), start.metrics_bytes),
        checkpoints(folder, metrics, start.state.position.step) {}

  const RunFolder& folder;
  MetricsLog metrics;
  CheckpointStore checkpoints;
};

/// One worker's part of one call, from where the folder is first written to.
class Run {
 public:
  /// `records` is null on all workers but the first.
  Run(const Setup& setup, const Job& job, const TrainOptions& options, Records* records,
      TrainingState state, Provenance provenance)
      : setup_(setup),
        job_(job),
        records_(records),
        state_(std::move(state)),
        checkpoints_(job, state_, {setup.model_without_weights(), std::move(provenance)},
                     records != nullptr ? &records->checkpoints : nullptr),
        callback_(options.on_progress),
        observers_{&checkpoints_} {
    if (records == nullptr) return;
    observers_ = {&records->metrics, &checkpoints_, &callback_};
    if (!options.show_progress) return;
    announce(setup, job, state_.position);
    const double share_done =
        static_cast<double>(state_.position.samples) / std::max(1.0, job.pace.samples);
    display_ = make_progress_display(setup.splits.classes, share_done);
    observers_.push_back(display_.get());
  }

  TrainResult train(const Interruption& interruption) {
    const StopReason reason = run_training(job_, state_, observers_, interruption);
    TrainResult result{.run_dir = records_ != nullptr ? records_->folder.path() : "",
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
    if (records_ != nullptr) records_->folder.store_model(encode_model(std::move(model)));
    if (setup_.splits.test) result.test = test_on(*setup_.splits.test);
  }

  Evaluation test_on(const Dataset& test) const {
    try {
      return evaluate(job_.learner, test, all_rows(test), job_.head);
    } catch (const NonFiniteOutput& error) {
      fail("{}, so the model has no test score; it is saved in the run folder", error.what());
    }
  }

  const Setup& setup_;
  const Job& job_;
  Records* records_;
  TrainingState state_;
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

RunFolder::Use use_of(const TrainOptions& options) {
  return options.resume ? RunFolder::Use::kResume : RunFolder::Use::kNewRun;
}

/// What all the workers in a process share.
struct Call {
  const TrainOptions& options;
  const Setup& setup;
  Provenance provenance;
  Interruption interruption;
};

/// `folder` is null on all workers but the first.
TrainResult train_as_worker(const Call& call, Communicator& peers, const RunFolder* folder) {
  const TrainOptions& options = call.options;
  // Simulated workers are on threads of their own, where the caller's functions must not run.
  const bool on_callers_thread = peers.rank() == 0 || is_launched();
  const bool resumes =
      holds_on_any(peers, folder != nullptr && !folder->checkpoint_steps().empty());
  Engine engine(call.setup, peers, resumes ? std::filesystem::path() : options.init);
  const Job job = engine.job();
  Resumption start = resumes ? resume(folder, job, call.provenance) : Resumption{};

  // Nothing is refused from here on, so now the folder may be written to.
  if (options.on_start && on_callers_thread) options.on_start();
  job.anywhere(false);  // Whoever sees the run's files may count on every worker having started.
  std::optional<Records> records;
  if (folder != nullptr) {
    write_atomically(folder->recipe_file(), recipe_record(call.setup.settings));
    records.emplace(*folder, start);
  }
  Run run(call.setup, job, options, records ? &*records : nullptr, std::move(start.state),
          call.provenance);
  TrainResult result =
      run.train([&] { return on_callers_thread ? call.interruption() : std::nullopt; });
  result.parallel = engine.parallel_report(options.compute.workers);
  return result;
}

TrainResult train_recipe(const RecipeSource& source, const TrainOptions& options) {
  const Interruption interruption = interruption_for(options);
  const Workplace workplace(options.compute);
  const Recipe recipe = read_recipe(source);
  std::optional<RunFolder> folder;
  if (workplace.placement().has_first) folder.emplace(options.out, recipe.name, use_of(options));
  const Setup setup(recipe.settings, workplace.placement());
  setup.require_memory_to_train();
  const Call call{options, setup, setup.provenance(), interruption};
  return workplace.run([&](Communicator& peers) {
    return train_as_worker(call, peers, peers.rank() == 0 ? &*folder : nullptr);
  });
}

}  // namespace

TrainResult train(const RecipeSource& recipe, const TrainOptions& options) {
  return explain_bad_alloc("training", [&] { return train_recipe(recipe, options); });
}

std::filesystem::path reserve_run_folder(const RecipeSource& recipe, const TrainOptions& options) {
  RunFolder folder(options.out, read_recipe(recipe).name, use_of(options));
  folder.keep();
  return folder.path();
}

void release_run_folder(const std::filesystem::path& folder) {
  RunFolder::remove_if_unused(folder);
}

}  // namespace paceline
