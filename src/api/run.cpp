#include "api/run.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "api/loaded_model.h"
#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "data/rows.h"

namespace paceline {
namespace {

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
  const int64_t samples = std::ssize(setup.splits.holdout.train_rows);
  log::train.info(fmt::format("training: parameters {}, samples {}, batch size {}, steps {}, {}",
                              setup.network.trainable_values(), samples,
                              pace.by_epoch.at(start.epoch).batch_size, pace.steps,
                              setup.placement.backend.describe(setup.plan.threads)));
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

/// Enough for a report, from all over `rows`.
Rows some_of(std::span<const uint32_t> rows) {
  constexpr size_t kMost = 2000;
  Rows some;
  for (const size_t place : evenly_spaced(rows.size(), kMost)) some.push_back(rows[place]);
  return some;
}

}  // namespace

Records::Records(const RunFolder& run_folder, const Resumption& start)
    : folder(run_folder),
      metrics(folder.metrics_file(), start.metrics_bytes),
      events(folder, start.state.position.step),
      checkpoints(folder, metrics, start.state.position.step) {}

Run::Run(const Call& call, const Job& job, Records* records, TrainingState state)
    : call_(call),
      setup_(call.setup),
      job_(job),
      records_(records),
      state_(std::move(state)),
      steering_(job, state_, std::bind_front(&Run::steer, this)),
      checkpoints_(job, state_, {setup_.model_without_weights(), call.provenance},
                   records != nullptr ? &records->checkpoints : nullptr),
      time_{.loading = call.loading_seconds, .earlier_training = state_.train_seconds} {
  if (records != nullptr) observers_ = {&records->metrics, &records->events};
  if (job.is_first() && call.options.show_progress) {
    announce(setup_, job, state_.position);
    const double share_done =
        static_cast<double>(state_.position.samples) / std::max(1.0, job.pace.samples);
    display_ = make_progress_display(setup_.splits.classes, share_done);
    observers_.push_back(display_.get());
  }
  observers_.insert(observers_.end(), {&steering_, &checkpoints_, this});
}

TrainResult Run::train(const Interruption& interruption) {
  TrainResult result;
  try {
    const StopReason reason = run_training(job_, state_, observers_, [&] {
      return steering_.stops() ? StopReason::kCallback : interruption();
    });
    result = result_so_far();
    result.stop_reason = reason;
    if (is_finished(reason)) {
      finish(result);
    } else {
      checkpoints_.save();
      result.model = current_model();
    }
  } catch (const RunError& error) {
    write_report(result_so_far(), error.what());
    throw;
  }
  write_report(result);
  result.history = std::move(history_);
  return result;
}

void Run::observe(const Progress& progress) {
  time_.validating += progress.validation_seconds;
  const TrainOptions& options = call_.options;
  if (options.keep_history && (progress.ends_epoch || progress.validation)) remember(progress);
  if (options.on_progress && job_.is_first()) options.on_progress(progress);
}

void Run::steer(const Progress& progress, Control& control) const {
  if (!call_.options.steer) return;
  if (display_) display_->make_room();
  call_.options.steer(progress, control);
}

void Run::remember(Progress progress) {
  progress.curve = std::vector<CurvePoint>();
  progress.confusion.reset();
  if (progress.validation) progress.validation->confusion = Confusion();
  // The end of a run may add to what its last step told.
  if (!history_.empty() && history_.back().step == progress.step) {
    progress.ends_epoch |= history_.back().ends_epoch;
    if (!progress.validation) progress.validation = history_.back().validation;
    history_.pop_back();
  }
  history_.push_back(std::move(progress));
}

TrainResult Run::result_so_far() const {
  TrainResult result{.run_dir = records_ != nullptr ? records_->folder.path() : "",
                     .classes = setup_.splits.classes,
                     .steps = state_.position.step,
                     .samples = state_.position.samples,
                     .train_seconds = state_.train_seconds};
  if (result.steps > 0) result.train_loss = state_.epoch_sums.mean_loss();
  return result;
}

void Run::finish(TrainResult& result) {
  // It lets the run be made longer, and be finished again if the model cannot be written.
  checkpoints_.try_to_save();
  Findings findings;
  const double validating_before = time_.validating;
  const Stopwatch concluding;
  result.validation = conclude_training(job_, state_, observers_, &findings);
  if (result.validation) time_.validating = validating_before + concluding.seconds();
  result.best_step = state_.best ? state_.best->step : state_.position.step;
  const Stopwatch saving;
  result.model = current_model();
  if (records_ != nullptr) records_->folder.store_model(result.model->bytes());
  time_.saving += saving.seconds();
  if (const std::optional<Dataset>& test = setup_.splits.test) {
    result.test = examined_.emplace(examine("test", {&*test, all_rows(*test)})).scores;
  } else if (result.validation) {
    examined_ = {"validation", job_.validation.data, *result.validation, std::move(findings)};
  } else if (job_.anywhere(records_ != nullptr)) {
    examined_ = examine("training", {job_.training.data, some_of(job_.training.rows)});
  }
}

Model Run::current_model() const {
  StoredModel stored = setup_.model_without_weights();
  stored.weights = job_.learner.unpack(job_.learner.weights());
  const TrainOptions& options = call_.options;
  return Model(std::make_shared<const Model::Loaded>(
      std::move(stored), Backend(options.compute, options.learner), setup_.placement.threads,
      setup_.placement.place));
}

Examined Run::examine(const char* split, const Subset& subset) {
  const Stopwatch stopwatch;
  Examined examined{split, subset.data};
  try {
    examined.scores =
        evaluate(job_.learner, *subset.data, subset.rows, job_.head, &examined.findings);
  } catch (const NonFiniteOutput& error) {
    fail("{}, so the model has no {} score{}", error.what(), split,
         call_.options.write_files ? "; it is saved in the run folder" : "");
  }
  time_.testing = stopwatch.seconds();
  return examined;
}

void Run::write_report(const TrainResult& result, const std::string& failure) {
  if (records_ == nullptr) return;
  Timesheet time = time_;
  time.training = state_.train_seconds - time.earlier_training;
  time.saving += checkpoints_.seconds();
  time.total = call_.clock.seconds();
  const int workers = setup_.placement.workers;
  const std::string machine = (workers > 1 ? fmt::format("{} workers with ", workers) : "") +
                              setup_.placement.backend.describe(setup_.plan.threads);
  const RunFolder& folder = records_->folder;
  const RunStory story{setup_.settings,
                       setup_.network,
                       result,
                       std::ssize(job_.training.rows),
                       folder.metrics_file(),
                       std::move(examined_),
                       time,
                       machine,
                       failure};
  try {
    write_atomically(folder.report_file(), report_page(story), Survives::kProcess);
  } catch (const RunError& error) {
    log::train.warn(error.what());
  }
}

}  // namespace paceline
