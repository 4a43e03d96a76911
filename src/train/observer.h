#pragma once

#include "paceline/progress.h"

namespace paceline {

/// Follows a run. Only Steering changes it.
class Observer {
 public:
  virtual ~Observer() = default;

  /// After each chunk of steps, and when the run has finished. Every number in `progress` is
  /// finite.
  virtual void observe(const Progress& progress) = 0;
};

}  // namespace paceline
