#include "train/steering.h"

#include <cmath>
#include <exception>

#include "base/error.h"

namespace paceline {

void Steering::observe(const Progress& progress) {
  const bool due =
      progress.ends_epoch || job_.pace.is_due(job_.settings.train.validate_every, state_.position);
  if (!due || progress.ends_run) return;
  const double rate = state_.steered_rate.value_or(job_.settings.optimizer.learning_rate);
  Control control{rate};
  std::exception_ptr failure;
  try {
    if (job_.is_first()) ask(progress, control);
  } catch (...) {
    failure = std::current_exception();
  }
  if (job_.anywhere(failure != nullptr)) {
    if (failure) std::rethrow_exception(failure);
    fail("the first worker's callback failed");
  }
  if (job_.ensemble != nullptr)
    job_.ensemble->peers().broadcast(std::as_writable_bytes(std::span(&control, 1)), 0);
  if (control.learning_rate != rate) state_.steered_rate = control.learning_rate;
  stops_ = control.stop;
}

void Steering::ask(const Progress& progress, Control& control) const {
  callback_(progress, control);
  const double rate = control.learning_rate;
  if (!std::isfinite(rate) || rate < 0)
    reject("a callback set the learning rate to {}, but it must be finite and at least 0", rate);
  if (rate > 0 && job_.settings.optimizer.learning_rate == 0)
    reject("a callback can set the learning rate only if optimizer.learning_rate is above 0");
}

}  // namespace paceline
