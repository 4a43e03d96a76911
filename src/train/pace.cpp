#include "train/pace.h"

#include <algorithm>

#include "base/error.h"

namespace paceline {
namespace {

/// Aims at 30 ms: long enough to hide the cost of a call, short enough for a lively progress bar.
/// It guesses from sizes, since chunks cut by the clock would make the metrics differ between runs.
int64_t chunk_steps(const Network& network, int batch_size) {
  constexpr double kChunkSeconds = 0.03;
  constexpr double kMultiplyAddsPerSecond = 1.5e11;
  constexpr double kValuesMovedPerSecond = 5e9;
  constexpr double kLeastStepSeconds = 5e-6;
  const double batch = batch_size;
  // The backward pass costs twice the forward one.
  const double products = 3 * batch * static_cast<double>(network.multiply_adds());
  const double moved = batch * static_cast<double>(network.input.size()) +
                       static_cast<double>(network.trainable_values());
  const double step_seconds =
      kLeastStepSeconds + products / kMultiplyAddsPerSecond + moved / kValuesMovedPerSecond;
  return std::max<int64_t>(1, static_cast<int64_t>(kChunkSeconds / step_seconds));
}

}  // namespace

Pace choose_pace(const TrainSettings& settings, int64_t samples, const Network& network) {
  const int smallest = network.smallest_training_batch();
  if (samples < smallest) {
    reject("training this model takes at least {} samples, but the training split has {}", smallest,
           samples);
  }
  if (settings.batch_size < smallest) {
    reject(
        "train.batch_size is {}, but must be at least {}: a batch_norm layer would see only one "
        "value of each channel",
        settings.batch_size, smallest);
  }
  Pace pace{.batch_size = static_cast<int>(std::min<int64_t>(settings.batch_size, samples))};
  const int64_t last_batch = samples % pace.batch_size;
  pace.epoch_samples = last_batch < smallest ? samples - last_batch : samples;
  if (settings.steps) {
    pace.steps = *settings.steps;
  } else if (__builtin_mul_overflow(settings.epochs, pace.epoch_steps(), &pace.steps)) {
    reject("train.epochs = {} makes more steps than can be counted", settings.epochs);
  }
  pace.chunk_steps = chunk_steps(network, pace.batch_size);
  return pace;
}

}  // namespace paceline
