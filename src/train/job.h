#pragma once

#include <cstdint>
#include <span>

#include "data/dataset.h"
#include "learner/learner.h"
#include "optim/optimizer.h"
#include "parallel/ensemble.h"
#include "recipe/settings.h"
#include "train/pace.h"

namespace paceline {

/// Some rows of a data set.
struct Subset {
  const Dataset* data = nullptr;
  std::span<const uint32_t> rows;
};

/// What a run works with, all borrowed. It has no test split, so none can steer it.
struct Job {
  const Settings& settings;
  Pace pace;
  Head head;
  Subset training;
  /// Has no rows if there is no validation.
  Subset validation;
  Learner& learner;
  const Optimizer& optimizer;
  /// The learner again, if it stands for several workers. Each of them then runs the same job.
  Ensemble* ensemble = nullptr;
  /// Empty if all classes count alike.
  std::span<const float> class_weights;

  bool is_first() const { return ensemble == nullptr || ensemble->peers().rank() == 0; }

  /// Whether it holds on any worker. All must ask together.
  bool anywhere(bool condition) const {
    return ensemble != nullptr ? holds_on_any(ensemble->peers(), condition) : condition;
  }
};

}  // namespace paceline
