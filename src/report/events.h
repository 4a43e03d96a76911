#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/files.h"
#include "report/run_folder.h"
#include "train/observer.h"

namespace paceline {

/// Writes the metrics as TensorBoard's events. If a write fails it warns and writes no more, since
/// metrics.jsonl has the same numbers.
class EventLog : public Observer {
 public:
  /// Starts a new file for the steps after `steps_done`, and cuts any such off the earlier files.
  /// Those stay, since a TensorBoard that is watching would stop at one that has gone.
  EventLog(const RunFolder& folder, int64_t steps_done);

  void observe(const Progress& progress) override;

 private:
  void give_up(std::string_view reason);

  int64_t steps_done_;
  std::optional<GrowingFile> file_;
};

}  // namespace paceline
