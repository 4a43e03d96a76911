#pragma once

#include <memory>
#include <string>

#include "train/observer.h"

namespace paceline {

/// Shows a run on standard error: a line for each epoch, at most about a hundred, and between them
/// a bar on a terminal, or else at most about a hundred plain lines.
std::unique_ptr<Observer> make_progress_display();

/// The bar with its figures, in at most `width` columns. `seconds` have passed since the start.
std::string progress_bar(const Progress& progress, double seconds, int width);

}  // namespace paceline
