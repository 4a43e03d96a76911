#pragma once

#include <functional>
#include <utility>

#include "train/job.h"
#include "train/observer.h"
#include "train/state.h"

namespace paceline {

/// Asks the first worker's callback, and has every worker follow it. That happens only at points
/// that the recipe fixes, so the result does not depend on the chunks. Every worker has one. It
/// must come before the checkpoints among the observers, so that those hold its decisions.
class Steering : public Observer {
 public:
  using Callback = std::function<void(const Progress&, Control&)>;

  /// `job` and `state` must outlive it.
  Steering(const Job& job, TrainingState& state, Callback callback)
      : job_(job), state_(state), callback_(std::move(callback)) {}

  /// Passes on the callback's exception, and then throws RunError on the other workers.
  void observe(const Progress& progress) override;

  bool stops() const { return stops_; }

 private:
  void ask(const Progress& progress, Control& control) const;

  const Job& job_;
  TrainingState& state_;
  Callback callback_;
  bool stops_ = false;
};

}  // namespace paceline
