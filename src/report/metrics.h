#pragma once

#include <filesystem>
#include <memory>

#include "train/observer.h"

namespace paceline {

/// Writes `file` as JSON lines: one for each epoch, and about a thousand at most for the steps.
/// Apart from `train_seconds`, the same run gives the same lines. Throws RunError if a write fails.
std::unique_ptr<Observer> make_metrics_log(const std::filesystem::path& file);

}  // namespace paceline
