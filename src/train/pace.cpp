#include "train/pace.h"

#include <algorithm>

#include "base/error.h"
#include "base/rounding.h"

namespace paceline {
namespace {

/// Aims at 30 ms: long enough to hide the cost of a call, short enough for a lively progress bar.
/// No result depends on the cuts.
int64_t chunk_steps(const Network& network, int batch_size, const Chunking& chunking) {
  constexpr double kChunkSeconds = 0.03;
  if (chunking.steps) return *chunking.steps;
  const double batch = batch_size;
  // The backward pass costs twice the forward one.
  const double products = 3 * batch * static_cast<double>(network.multiply_adds());
  const double moved = batch * static_cast<double>(network.input.size()) +
                       static_cast<double>(network.trainable_values());
  const double step_seconds = chunking.least_step_seconds +
                              products / chunking.multiply_adds_per_second +
                              moved / chunking.values_moved_per_second;
  return round_up(std::max<int64_t>(1, static_cast<int64_t>(kChunkSeconds / step_seconds)),
                  chunking.multiple);
}

EpochPace pace_epoch(int asked_batch_size, int64_t samples, const Network& network,
                     const Chunking& chunking) {
  const int smallest = network.smallest_training_batch();
  if (samples < smallest) {
    reject("training this model takes at least {} samples, but the training split has {}", smallest,
           samples);
  }
  if (asked_batch_size < smallest) {
    reject(
        "train.batch_size is {}, but must be at least {}: a batch_norm layer would see only one "
        "value of each channel",
        asked_batch_size, smallest);
  }
  const auto batch_size = static_cast<int>(std::min<int64_t>(asked_batch_size, samples));
  const int64_t last_batch = samples % batch_size;
  return {batch_size, last_batch < smallest ? samples - last_batch : samples,
          chunk_steps(network, batch_size, chunking)};
}

/// Adds to the totals what the run has left of `most_epochs` epochs like this one.
void add_epochs(Pace& pace, const TrainSettings& settings, const EpochPace& epoch,
                int64_t most_epochs) {
  const int64_t steps_left = settings.steps ? *settings.steps - pace.steps
                                            : (settings.epochs - pace.epochs) * epoch.steps();
  const int64_t whole_epochs = std::min(steps_left / epoch.steps(), most_epochs);
  const int64_t odd_steps = whole_epochs < most_epochs ? steps_left % epoch.steps() : 0;
  pace.steps += whole_epochs * epoch.steps() + odd_steps;
  pace.epochs += whole_epochs + (odd_steps > 0 ? 1 : 0);
  pace.samples += static_cast<double>(whole_epochs) * static_cast<double>(epoch.samples) +
                  static_cast<double>(odd_steps * epoch.batch_size);
}

}  // namespace

double Pace::elapsed(Interval::Unit unit, const Position& at) const {
  if (unit == Interval::Unit::kSteps) return static_cast<double>(at.step);
  return static_cast<double>(at.epoch) +
         static_cast<double>(at.cursor) / static_cast<double>(by_epoch.at(at.epoch).samples);
}

bool Pace::is_due(Interval interval, const Position& at) const {
  const auto count = static_cast<int64_t>(interval.count);
  if (interval.unit == Interval::Unit::kSteps) return at.step % count == 0;
  return interval.unit == Interval::Unit::kEpochs && ends_epoch(at) && (at.epoch + 1) % count == 0;
}

Pace choose_pace(const TrainSettings& settings, int64_t samples, const Network& network,
                 const Chunking& chunking) {
  Pace pace;
  const std::map<int64_t, int>& sizes = settings.batch_size.changes;
  for (const auto& [first, batch_size] : sizes) {
    const EpochPace& epoch = pace.by_epoch.changes[first] =
        pace_epoch(batch_size, samples, network, chunking);
    const auto next = sizes.upper_bound(first);
    add_epochs(pace, settings, epoch, next == sizes.end() ? INT64_MAX : next->first - first);
    pace.largest_batch = std::max(pace.largest_batch, epoch.batch_size);
  }
  return pace;
}

}  // namespace paceline
