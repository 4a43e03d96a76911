#include "train/loop.h"

#include <fmt/core.h>

#include <algorithm>

#include "model/inference.h"
#include "optim/schedule.h"
#include "train/divergence.h"
#include "train/stepper.h"
#include "train/stopwatch.h"

namespace paceline {
namespace {

Tally train_chunk(const Job& job, Stepper& stepper, TrainingState& state) {
  const Stopwatch stopwatch;
  const std::span<const Step> steps = stepper.next(state.position);
  const Tally tally = job.learner.train(steps);
  state.train_seconds += stopwatch.seconds();
  require_finite_loss(job, tally, std::ssize(steps), state.position.step);
  if (steps.front().batch.position == 0) state.epoch_sums = {};
  state.epoch_sums += tally;
  return tally;
}

Evaluation score(const Job& job, const Subset& subset, int64_t step) {
  try {
    return evaluate(job.learner, *subset.data, subset.rows, job.classes);
  } catch (const NonFiniteOutput& error) {
    fail_diverged(job, fmt::format("after step {}, {}", step, error.what()));
  }
}

bool is_better(const Evaluation& a, const Evaluation& b) {
  return a.accuracy != b.accuracy ? a.accuracy > b.accuracy : a.loss < b.loss;
}

/// Checks the weights, and validates them if the job has samples for that.
std::optional<Evaluation> review(const Job& job, TrainingState& state) {
  const int64_t step = state.position.step;
  require_finite_weights(job, step);
  if (job.validation.rows.empty()) return std::nullopt;
  Evaluation validation = score(job, job.validation, step);
  if (!state.best || is_better(validation, state.best->validation)) {
    state.best = {step, validation, job.learner.unpack(job.learner.weights().values)};
  }
  return validation;
}

Progress progress_of(const Job& job, const TrainingState& state, const Tally& chunk) {
  const Position& at = state.position;
  const auto epoch_samples = static_cast<double>(state.epoch_sums.samples);
  return {.step = at.step,
          .steps = job.pace.steps,
          .epoch = at.epoch + 1,
          .epochs = job.pace.epochs(),
          .samples = at.samples,
          .train_seconds = state.train_seconds,
          .recent_loss = chunk.loss / static_cast<double>(chunk.samples),
          .epoch_loss = state.epoch_sums.loss / epoch_samples,
          .epoch_accuracy = static_cast<double>(state.epoch_sums.correct) / epoch_samples,
          .learning_rate = job.settings.optimizer.learning_rate *
                           rate_factor(job.settings.schedule, at.step - 1, job.pace.steps),
          .ends_epoch = at.cursor == job.pace.epoch_samples || at.step == job.pace.steps};
}

/// No loss has seen the last update, which may have left weights that are finite but overflow.
void try_final_weights(const Job& job, int64_t step) {
  constexpr size_t kTrialSamples = 32;
  const std::span<const uint32_t> rows = job.training.rows;
  score(job, {job.training.data, rows.first(std::min(rows.size(), kTrialSamples))}, step);
}

}  // namespace

void run_training(const Job& job, TrainingState& state,
                  std::span<const std::unique_ptr<Observer>> observers) {
  Stepper stepper(job);
  while (state.position.step < job.pace.steps) {
    const Tally chunk = train_chunk(job, stepper, state);
    Progress progress = progress_of(job, state, chunk);
    if (progress.ends_epoch) progress.validation = review(job, state);
    for (const auto& observer : observers) observer->observe(progress);
  }
  if (job.pace.steps == 0) review(job, state);
  if (state.best) job.learner.pack(state.best->weights, job.learner.weights().values);
  try_final_weights(job, state.position.step);
}

}  // namespace paceline
