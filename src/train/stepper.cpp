#include "train/stepper.h"

#include <algorithm>

#include "data/sampler.h"
#include "optim/schedule.h"

namespace paceline {

std::span<const Step> Stepper::next(Position& position) {
  const Pace& pace = job_.pace;
  const Settings& settings = job_.settings;
  if (position.cursor == pace.epoch_samples) {
    ++position.epoch;
    position.cursor = 0;
  }
  if (ordered_epoch_ != position.epoch) {
    order_ = epoch_order(settings.data.sampler, settings.seed, position.epoch, job_.training.rows,
                         job_.training.data->labels);
    ordered_epoch_ = position.epoch;
  }
  steps_.clear();
  while (std::ssize(steps_) < pace.chunk_steps && position.step < pace.steps &&
         position.cursor < pace.epoch_samples) {
    const int64_t size = std::min<int64_t>(pace.batch_size, pace.epoch_samples - position.cursor);
    const Batch batch{.data = job_.training.data,
                      .rows = std::span(order_).subspan(position.cursor, size),
                      .epoch = position.epoch,
                      .position = position.cursor,
                      .global_size = size};
    const double factor = rate_factor(settings.schedule, position.step, pace.steps);
    steps_.push_back({batch, job_.optimizer.update(position.step, factor)});
    ++position.step;
    position.samples += size;
    position.cursor += size;
  }
  return steps_;
}

}  // namespace paceline
