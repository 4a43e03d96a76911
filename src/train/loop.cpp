#include "train/loop.h"

#include <algorithm>
#include <utility>

#include "base/stopwatch.h"
#include "train/divergence.h"
#include "train/stepper.h"
#include "train/thinning.h"
#include "train/validation.h"

namespace paceline {
namespace {

constexpr int kCurvePointsPerDoubling = 100;

void count_guesses(Confusion& confusion, const Batch& batch, int classes) {
  if (batch.guesses.empty()) return;
  if (confusion.empty()) confusion.assign(classes, std::vector<int64_t>(classes));
  for (size_t i = 0; i < batch.rows.size(); ++i) {
    ++confusion[batch.data->labels[batch.rows[i]]][batch.guesses[i]];
  }
}

std::optional<double> accuracy_of(const Job& job, const Tally& sums) {
  if (job.head.target) return std::nullopt;
  return static_cast<double>(sums.correct) /
         static_cast<double>(std::max<int64_t>(1, sums.samples));
}

CurvePoint take_curve_point(const Job& job, TrainingState& state, int64_t step, int64_t samples) {
  const Tally sums = std::exchange(state.curve_sums, {});
  return {step, samples, sums.mean_loss(), state.learning_rate, accuracy_of(job, sums)};
}

Progress progress_of(const Job& job, const TrainingState& state) {
  const Position& at = state.position;
  const Tally& epoch = state.epoch_sums;
  return {.step = at.step,
          .steps = job.pace.steps,
          .epoch = at.epoch + 1,
          .epochs = job.pace.epochs,
          .samples = at.samples,
          .train_seconds = state.train_seconds,
          .share_done =
              at.step == job.pace.steps ? 1 : static_cast<double>(at.samples) / job.pace.samples,
          .recent_loss = epoch.mean_loss(),
          .epoch_loss = epoch.mean_loss(),
          .epoch_accuracy = accuracy_of(job, epoch),
          .learning_rate = state.learning_rate};
}

void add_validation(const Job& job, TrainingState& state, Progress& progress) {
  const Stopwatch stopwatch;
  progress.validation = validate(job, state);
  progress.validation_seconds = stopwatch.seconds();
}

/// Sums go step by step, so they do not depend on where a chunk, or a resumed run, starts.
Progress train_chunk(const Job& job, Stepper& stepper, TrainingState& state) {
  const Stopwatch stopwatch;
  Position done = state.position;
  const std::span<const Step> steps =
      stepper.next(state.position, state.plateau.cuts, state.steered_rate);
  const std::vector<Tally> tallies = job.learner.train(steps);
  require_finite_loss(job, tallies, state.position.step);

  if (steps.front().batch.position == 0) state.epoch_sums = {};
  std::vector<CurvePoint> curve;
  for (size_t index = 0; index < steps.size(); ++index) {
    done.samples += tallies[index].samples;
    state.learning_rate = stepper.learning_rate(index);
    state.epoch_sums += tallies[index];
    state.curve_sums += tallies[index];
    count_guesses(state.confusion, steps[index].batch, job.head.classes);
    if (survives_thinning(++done.step, kCurvePointsPerDoubling)) {
      curve.push_back(take_curve_point(job, state, done.step, done.samples));
    }
  }
  state.train_seconds += stopwatch.seconds();

  Progress progress = progress_of(job, state);
  progress.recent_loss = total_of(tallies).mean_loss();
  progress.curve = std::move(curve);
  return progress;
}

/// Does what is due after a chunk, and adds its results to `progress`.
void review(const Job& job, TrainingState& state, Progress& progress) {
  const TrainSettings& train = job.settings.train;
  progress.ends_epoch = job.pace.ends_epoch(state.position);
  if (!job.validation.rows.empty() && job.pace.is_due(train.validate_every, state.position)) {
    add_validation(job, state, progress);
  } else if (progress.ends_epoch) {
    require_finite_weights(job, state.position.step);
  }
  if (job.pace.is_due(train.confusion_every, state.position)) {
    progress.confusion = std::exchange(state.confusion, {});
  }
}

std::optional<StopReason> reason_to_stop(const Job& job, const TrainingState& state) {
  if (state.position.step < job.pace.steps) return reason_to_stop_early(job, state);
  return job.settings.train.steps ? StopReason::kSteps : StopReason::kEpochs;
}

/// A signal or a clock is one worker's own, and stops them all.
std::optional<StopReason> agreed(const Job& job, std::optional<StopReason> own) {
  if (own == StopReason::kCallback) return own;  // Each worker has been told of it.
  if (!job.anywhere(own.has_value())) return std::nullopt;
  return job.anywhere(own == StopReason::kInterrupted) ? StopReason::kInterrupted
                                                       : StopReason::kTimeLimit;
}

/// Reports what has been summed since it was last due.
Progress last_progress(const Job& job, TrainingState& state) {
  const Position& at = state.position;
  Progress progress = progress_of(job, state);
  progress.ends_run = true;
  progress.ends_epoch = at.step > 0 && !job.pace.ends_epoch(at);
  if (state.curve_sums.samples > 0)
    progress.curve.push_back(take_curve_point(job, state, at.step, at.samples));
  if (!state.confusion.empty()) progress.confusion = std::exchange(state.confusion, {});
  if (!job.validation.rows.empty() && state.validated_step != at.step)
    add_validation(job, state, progress);
  return progress;
}

/// No loss has seen the last update, which may have left weights that are finite but overflow.
void try_final_weights(const Job& job, int64_t step) {
  constexpr size_t kTrialSamples = 32;
  const std::span<const uint32_t> rows = job.training.rows;
  score(job, {job.training.data, rows.first(std::min(rows.size(), kTrialSamples))}, step);
}

}  // namespace

StopReason run_training(const Job& job, TrainingState& state, Observers observers,
                        const Interruption& interruption) {
  Stepper stepper(job);
  std::optional<StopReason> reason = reason_to_stop(job, state);
  while (!reason) {
    Progress progress = train_chunk(job, stepper, state);
    review(job, state, progress);
    for (Observer* observer : observers) observer->observe(progress);
    reason = reason_to_stop(job, state);
    if (!reason) reason = agreed(job, interruption());
  }
  require_finite_weights(job, state.position.step);
  if (is_finished(*reason)) try_final_weights(job, state.position.step);
  return *reason;
}

std::optional<Evaluation> conclude_training(const Job& job, TrainingState& state,
                                            Observers observers, Findings* findings) {
  const Progress progress = last_progress(job, state);
  for (Observer* observer : observers) observer->observe(progress);
  if (job.validation.rows.empty()) return std::nullopt;
  if (state.best) job.learner.pack(state.best->weights, job.learner.weights());
  return score(job, job.validation, state.position.step, findings);
}

}  // namespace paceline
