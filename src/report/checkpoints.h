#pragma once

#include <optional>

#include "base/stopwatch.h"
#include "report/metrics.h"
#include "report/run_folder.h"
#include "train/checkpoint.h"
#include "train/observer.h"

namespace paceline {

/// What a resumed run starts from, besides the tensors.
struct Resumption {
  TrainingState state;
  int64_t metrics_bytes = 0;
};

/// Puts the newest sound checkpoint of `folder`, which must have some, into the job. Throws
/// InputError if none is sound, or if it is of another recipe or other data. All workers but the
/// first call it with no folder.
Resumption resume(const RunFolder* folder, const Job& job, const Provenance& provenance);

/// A run folder's checkpoints, of which it keeps the last two. Only the first worker has one.
class CheckpointStore {
 public:
  /// A run past step 0 is taken to have been resumed from the checkpoint of that step.
  CheckpointStore(const RunFolder& folder, MetricsLog& metrics, int64_t first_step);

  bool has(int64_t step) const { return saved_step_ == step; }

  /// Throws RunError if it cannot.
  void write(Checkpoint checkpoint);
  /// The same, but a failure gets only a warning.
  void try_to_write(Checkpoint checkpoint);

 private:
  const RunFolder& folder_;
  MetricsLog& metrics_;
  /// Of the newest checkpoint that is known to be sound.
  std::optional<int64_t> saved_step_;
  bool failing_ = false;
};

/// Saves a run's checkpoints as its recipe asks. Every worker has one, and they act together. It
/// must follow the metrics among the observers. All that it is given must outlive it.
class CheckpointKeeper : public Observer {
 public:
  /// `blank` has the model without weights, and the provenance. `store` may be null.
  CheckpointKeeper(const Job& job, const TrainingState& state, Checkpoint blank,
                   CheckpointStore* store);

  void observe(const Progress& progress) override;

  /// These save the present state, unless that is done, as the store's two methods do.
  void save() { save_by(&CheckpointStore::write); }
  void try_to_save() { save_by(&CheckpointStore::try_to_write); }

  /// That all its saving has taken.
  double seconds() const { return seconds_; }

 private:
  void save_by(void (CheckpointStore::*write)(Checkpoint));

  const Job& job_;
  const TrainingState& state_;
  Checkpoint blank_;
  CheckpointStore* store_;
  Stopwatch since_attempt_;
  double seconds_ = 0;
};

}  // namespace paceline
