#pragma once

#include <cstdint>

#include "paceline/progress.h"

namespace paceline {

/// Lets an event pass at most once in each of `parts` equal parts of a run, and at its last step.
class Throttle {
 public:
  explicit Throttle(int64_t parts) : parts_(parts) {}

  bool admits(const Progress& progress) {
    const int64_t part = progress.step / ((progress.steps - 1) / parts_ + 1);
    if (part == last_part_ && progress.step < progress.steps) return false;
    last_part_ = part;
    return true;
  }

 private:
  int64_t parts_;
  int64_t last_part_ = -1;
};

}  // namespace paceline
