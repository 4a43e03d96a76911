#include "train/divergence.h"

#include <cmath>

#include "base/error.h"
#include "base/finite.h"

namespace paceline {

void fail_diverged(const Job& job, std::string_view symptom) {
  fail(
      "training diverged: {}. Try a new run with an optimizer.learning_rate below {}, a "
      "schedule.warmup or an optimizer.clip_norm",
      symptom, job.settings.optimizer.learning_rate);
}

void require_finite_loss(const Job& job, std::span<const Tally> tallies, int64_t last_step) {
  int64_t step = last_step - std::ssize(tallies);
  for (const Tally& tally : tallies) {
    ++step;
    if (!std::isfinite(tally.loss)) {
      fail_diverged(job, fmt::format("the loss stopped being finite at step {}", step));
    }
  }
}

void require_finite_weights(const Job& job, int64_t step) {
  const std::span<const float> weights = job.learner.weights();
  for (const TensorSlot& slot : job.learner.slots()) {
    if (!all_finite(weights.subspan(slot.offset, slot.size))) {
      fail_diverged(job, fmt::format("{} is not finite after step {}", slot.name, step));
    }
  }
  if (!all_finite(job.optimizer.state(0)) || !all_finite(job.optimizer.state(1))) {
    fail_diverged(job, fmt::format("the optimizer's state is not finite after step {}", step));
  }
}

}  // namespace paceline
