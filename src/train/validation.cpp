#include "train/validation.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "model/inference.h"
#include "train/divergence.h"

namespace paceline {
namespace {

/// Lower is better. The score that is not monitored breaks ties.
std::pair<double, double> rank_of(Monitor monitor, double loss, double accuracy) {
  return monitor == Monitor::kLoss ? std::pair(loss, 1 - accuracy) : std::pair(1 - accuracy, loss);
}

bool is_gain(double now, std::optional<double> baseline, double threshold) {
  return !baseline || now < *baseline * (1 - threshold);
}

void track_plateau(Plateau& plateau, const ScheduleSettings& schedule, double now) {
  const bool gain = is_gain(now, plateau.baseline, schedule.threshold);
  if (gain || schedule.compare_with == Baseline::kPrevious) plateau.baseline = now;
  plateau.stalls = gain ? 0 : plateau.stalls + 1;
  if (plateau.stalls > schedule.patience) {
    ++plateau.cuts;
    plateau.stalls = 0;
  }
}

void track_patience(Patience& patience, double threshold, double now, const Position& position) {
  if (is_gain(now, patience.lowest_score, threshold)) patience.last_gain = position;
  patience.lowest_score = std::min(now, patience.lowest_score.value_or(now));
}

void track_best(const Job& job, TrainingState& state, const Evaluation& now) {
  const Monitor monitor = job.settings.train.monitor;
  std::optional<BestModel>& best = state.best;
  if (best &&
      rank_of(monitor, best->loss, best->accuracy) <= rank_of(monitor, now.loss, now.accuracy))
    return;
  best.reset();  // Or there would be two copies at once.
  best = {state.position.step, now.loss, now.accuracy, job.learner.unpack(job.learner.weights())};
}

bool is_out_of_patience(const Job& job, const TrainingState& state) {
  const EarlyStoppingSettings& stopping = job.settings.early_stopping;
  const Interval& patience = stopping.patience;
  if (patience.never() || state.validated_step != state.position.step) return false;
  const double gain = job.pace.elapsed(patience.unit, state.patience.last_gain);
  const double deadline = stopping.patience_increase
                              ? std::max(patience.count, *stopping.patience_increase * gain)
                              : gain + patience.count;
  // Fractions of an epoch are rounded.
  constexpr double kSlack = 1e-14;
  return job.pace.elapsed(patience.unit, state.position) >= deadline * (1 - kSlack);
}

}  // namespace

Evaluation score(const Job& job, const Subset& subset, int64_t step, Findings* findings) {
  try {
    return evaluate(job.learner, *subset.data, subset.rows, job.head, findings);
  } catch (const NonFiniteOutput& error) {
    fail_diverged(job, fmt::format("after step {}, {}", step, error.what()));
  }
}

Evaluation validate(const Job& job, TrainingState& state) {
  const Settings& settings = job.settings;
  require_finite_weights(job, state.position.step);
  Evaluation result = score(job, job.validation, state.position.step);
  const double now = rank_of(settings.train.monitor, result.loss, result.accuracy).first;
  state.validated_step = state.position.step;
  if (settings.schedule.type == ScheduleType::kPlateau)
    track_plateau(state.plateau, settings.schedule, now);
  track_patience(state.patience, settings.early_stopping.threshold, now, state.position);
  if (settings.train.keep == Keep::kBest) track_best(job, state, result);
  return result;
}

std::optional<StopReason> reason_to_stop_early(const Job& job, const TrainingState& state) {
  const ScheduleSettings& schedule = job.settings.schedule;
  const double rate = state.steered_rate.value_or(job.settings.optimizer.learning_rate) *
                      std::pow(schedule.factor, state.plateau.cuts);
  // A rate that is meant to equal the floor may be rounded below it.
  constexpr double kSlack = 1e-9;
  if (rate < schedule.stop_below * (1 - kSlack)) return StopReason::kRateFloor;
  if (is_out_of_patience(job, state)) return StopReason::kPatience;
  return std::nullopt;
}

}  // namespace paceline
