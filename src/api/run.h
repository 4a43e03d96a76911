#pragma once

#include <memory>
#include <vector>

#include "api/setup.h"
#include "report/checkpoints.h"
#include "report/events.h"
#include "report/page/page.h"
#include "report/progress_display.h"
#include "train/loop.h"
#include "train/steering.h"

namespace paceline {

/// The files that the first worker keeps up while the run lasts.
struct Records {
  Records(const RunFolder& run_folder, const Resumption& start);

  const RunFolder& folder;
  MetricsLog metrics;
  EventLog events;
  CheckpointStore checkpoints;
};

/// What all the workers in a process share.
struct Call {
  const TrainOptions& options;
  const Setup& setup;
  /// Empty if no files are written.
  Provenance provenance;
  Interruption interruption;
  /// Since the call began, and the part of that in which the data was loaded.
  Stopwatch clock;
  double loading_seconds = 0;
};

/// One worker's part of one call, from where the folder is first written to.
class Run : private Observer {
 public:
  /// `records` is null on all workers but the first, and if no files are written.
  Run(const Call& call, const Job& job, Records* records, TrainingState state);

  /// Leaves a report, also of a run that was stopped or failed.
  TrainResult train(const Interruption& interruption);

 private:
  void observe(const Progress& progress) override;
  void steer(const Progress& progress, Control& control) const;
  void remember(Progress progress);

  TrainResult result_so_far() const;
  void finish(TrainResult& result);
  Model current_model() const;
  Examined examine(const char* split, const Subset& subset);
  void write_report(const TrainResult& result, const std::string& failure = "");

  const Call& call_;
  const Setup& setup_;
  const Job& job_;
  Records* records_;
  TrainingState state_;
  Steering steering_;
  CheckpointKeeper checkpoints_;
  std::unique_ptr<ProgressDisplay> display_;
  std::vector<Observer*> observers_;
  Timesheet time_;
  std::vector<Progress> history_;
  std::optional<Examined> examined_;
};

}  // namespace paceline
