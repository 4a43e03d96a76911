#include "train/stepper.h"

#include <algorithm>

#include "data/sampler.h"
#include "optim/schedule.h"

namespace paceline {

std::span<const Step> Stepper::next(Position& position, int64_t cuts,
                                    std::optional<double> steered_rate) {
  enter_epoch(position);
  const Settings& settings = job_.settings;
  const EpochPace epoch = job_.pace.by_epoch.at(position.epoch);
  const double steering = steered_rate ? *steered_rate / settings.optimizer.learning_rate : 1;
  steps_.clear();
  learning_rates_.clear();
  for (const int64_t end = chunk_end(position);
       position.step < end && position.cursor < epoch.samples;) {
    const Batch batch = batch_at(position, epoch);
    const RunPoint at{position.step, job_.pace.steps, position.epoch, cuts};
    const double factor = steering * rate_factor(settings.schedule, at);
    const StepFacts facts{at.step, factor, at.epoch, batch.global_size,
                          cycled_momentum(settings.schedule, at)};
    steps_.push_back({batch, job_.optimizer.update(facts), facts});
    learning_rates_.push_back(settings.optimizer.learning_rate * factor);
    ++position.step;
    position.samples += batch.global_size;
    position.cursor += batch.global_size;
  }
  return steps_;
}

void Stepper::enter_epoch(Position& position) {
  if (job_.pace.ends_epoch(position)) {
    ++position.epoch;
    position.cursor = 0;
  }
  if (ordered_epoch_ == position.epoch) return;
  const Settings& settings = job_.settings;
  order_ = epoch_order(settings.data.sampler, settings.seed, position.epoch, job_.training.rows,
                       job_.training.data->labels);
  ordered_epoch_ = position.epoch;
  if (!settings.train.confusion_every.never()) guesses_.resize(order_.size());
}

int64_t Stepper::chunk_end(const Position& position) const {
  const TrainSettings& train = job_.settings.train;
  int64_t end =
      std::min(job_.pace.steps, position.step + job_.pace.by_epoch.at(position.epoch).chunk_steps);
  for (const Interval& interval :
       {train.validate_every, train.confusion_every, train.checkpoint_every}) {
    if (interval.unit != Interval::Unit::kSteps) continue;
    const auto count = static_cast<int64_t>(interval.count);
    end = std::min(end, (position.step / count + 1) * count);
  }
  return end;
}

Batch Stepper::batch_at(const Position& position, const EpochPace& epoch) {
  const int64_t size = std::min<int64_t>(epoch.batch_size, epoch.samples - position.cursor);
  Batch batch{.data = job_.training.data,
              .rows = std::span(order_).subspan(position.cursor, size),
              .epoch = position.epoch,
              .position = position.cursor,
              .class_weights = job_.class_weights};
  batch.stand_alone();
  if (!guesses_.empty()) batch.guesses = std::span(guesses_).subspan(position.cursor, size);
  return batch;
}

}  // namespace paceline
