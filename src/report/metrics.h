#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "base/files.h"
#include "train/observer.h"

namespace paceline {

/// Writes metrics.jsonl. Apart from `train_seconds`, the same run gives the same lines. Lines that
/// cannot be written get a warning and are tried again, so that a full disk ends no run.
class MetricsLog : public Observer {
 public:
  /// Goes on after the file's first `kept_bytes`. Throws RunError if it cannot be opened.
  MetricsLog(const std::filesystem::path& file, int64_t kept_bytes);

  void observe(const Progress& progress) override;

  /// Tries to make all lines so far durable, and returns their size.
  int64_t sync();

 private:
  void add_line(std::string_view event, const Progress& progress, std::string_view fields);
  void write_pending(bool durably);

  GrowingFile file_;
  std::string pending_;
  bool failing_ = false;
};

}  // namespace paceline
