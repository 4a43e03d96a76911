#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "graph/network.h"
#include "model/inference.h"
#include "paceline/train.h"

namespace paceline {

/// The saved model's scores on one split, in detail.
struct Examined {
  /// "test", "validation" or "training".
  std::string split;
  const Dataset* data = nullptr;
  Evaluation scores;
  Findings findings;
};

/// The seconds of one call.
struct Timesheet {
  double loading = 0;
  double training = 0;
  double validating = 0;
  double saving = 0;
  double testing = 0;
  double total = 0;
  /// Of training, in the calls before a resume.
  double earlier_training = 0;
};

/// All that the page tells.
struct RunStory {
  const Settings& settings;
  const Network& network;
  const TrainResult& result;
  int64_t training_samples = 0;
  std::filesystem::path metrics_file;
  /// Absent unless the run has finished.
  std::optional<Examined> examined;
  Timesheet time;
  /// Such as "2 threads (avx512)".
  std::string machine;
  /// Why the run failed, if it did.
  std::string failure;
};

/// One page of HTML that needs no other file and runs no script.
std::string report_page(const RunStory& story);

}  // namespace paceline
