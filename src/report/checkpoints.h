#pragma once

#include <optional>

#include "report/metrics.h"
#include "report/run_folder.h"
#include "train/checkpoint.h"
#include "train/observer.h"
#include "train/stopwatch.h"

namespace paceline {

/// What a resumed run starts from, besides the tensors.
struct Resumption {
  TrainingState state;
  int64_t metrics_bytes = 0;
};

/// Puts the newest sound checkpoint of `folder`, which must have some, into the job. Throws
/// InputError if none is sound, or if it is of another recipe or other data.
Resumption resume(const RunFolder& folder, const Job& job, const Provenance& provenance);

/// Saves a run's checkpoints as its recipe asks, and keeps the last two. It must follow the
/// metrics among the observers. All that it is given must outlive it.
class CheckpointKeeper : public Observer {
 public:
  /// `blank` has the model without weights, and the provenance. A run past step 0 is taken to
  /// have been resumed from the checkpoint of that step.
  CheckpointKeeper(const RunFolder& folder, const Job& job, const TrainingState& state,
                   MetricsLog& metrics, Checkpoint blank);

  void observe(const Progress& progress) override;

  /// Saves the present state, unless that is done. Throws RunError if it cannot.
  void save();

  /// The same, but a write that fails gets only a warning.
  void try_to_save();

 private:
  Checkpoint capture() const;
  void write(Checkpoint checkpoint);
  bool is_saved() const { return saved_step_ == state_.position.step; }

  const RunFolder& folder_;
  const Job& job_;
  const TrainingState& state_;
  MetricsLog& metrics_;
  Checkpoint blank_;
  /// Of the newest checkpoint that is known to be sound.
  std::optional<int64_t> saved_step_;
  Stopwatch since_attempt_;
  bool failing_ = false;
};

}  // namespace paceline
