#include "train/divergence.h"

#include <cmath>

#include "base/error.h"
#include "model/finite.h"

namespace paceline {

void fail_diverged(const Job& job, std::string_view symptom) {
  fail("training diverged: {}. Try an optimizer.learning_rate below {}, or a schedule.warmup",
       symptom, job.settings.optimizer.learning_rate);
}

void require_finite_loss(const Job& job, const Tally& tally, int64_t steps, int64_t last_step) {
  if (std::isfinite(tally.loss)) return;
  const std::string when =
      steps == 1 ? fmt::format("at step {}", last_step)
                 : fmt::format("between step {} and step {}", last_step - steps + 1, last_step);
  fail_diverged(job, "the loss stopped being finite " + when);
}

void require_finite_weights(const Job& job, int64_t step) {
  const std::span<const float> weights = job.learner.weights().values;
  for (const TensorSlot& slot : job.learner.slots()) {
    if (!all_finite(weights.subspan(slot.offset, slot.size))) {
      fail_diverged(job, fmt::format("{} is not finite after step {}", slot.name, step));
    }
  }
}

}  // namespace paceline
