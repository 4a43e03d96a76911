#pragma once

#include <memory>
#include <string>
#include <vector>

#include "train/observer.h"

namespace paceline {

class ProgressDisplay : public Observer {
 public:
  /// Takes any bar away until the next Progress, so that others can print.
  virtual void make_room() = 0;
};

/// Shows a run on standard error: a line for each epoch and validation, thinned out in a long run,
/// and between them a bar on a terminal, or else plain lines. A resumed run starts with
/// `share_done` above 0.
std::unique_ptr<ProgressDisplay> make_progress_display(std::vector<std::string> classes,
                                                       double share_done);

/// The bar with its figures, in at most `width` columns.
std::string progress_bar(const Progress& progress, double seconds_left, int width);

}  // namespace paceline
