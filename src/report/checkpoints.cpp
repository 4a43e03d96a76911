#include "report/checkpoints.h"

#include <unistd.h>

#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "base/wording.h"

namespace paceline {
namespace {

Checkpoint load_newest(const RunFolder& folder) {
  std::vector<std::string> faults;
  for (const int64_t step : folder.checkpoint_steps()) {
    // Only damage is passed over. A file that is merely out of reach must not be overtaken.
    const MappedFile readable(folder.checkpoint_file(step));
    try {
      Checkpoint checkpoint = load_checkpoint(folder.checkpoint_file(step));
      if (checkpoint.state.position.step != step) {
        reject("cannot use {}: it is of step {}, so it was renamed",
               folder.checkpoint_file(step).string(), checkpoint.state.position.step);
      }
      for (const std::string& fault : faults) log::train.warn(fault + "; using the checkpoint before it");
      return checkpoint;
    } catch (const NewerFormat&) {
      throw;
    } catch (const InputError& error) {
      faults.emplace_back(error.what());
    }
  }
  reject(
      "{} has no checkpoint to resume from: {}. To start afresh, choose another folder with --out",
      folder.path().string(), first_few(faults));
}

}  // namespace

Resumption resume(const RunFolder& folder, const Job& job, const Provenance& provenance) {
  Checkpoint checkpoint = load_newest(folder);
  const std::string file = folder.checkpoint_file(checkpoint.state.position.step);
  const Differences changes = differences(checkpoint.provenance, provenance);
  if (!changes.binding.empty()) {
    reject(
        "cannot resume from {}, which is of another run: {}. Start a new run with another --out; "
        "--init takes a checkpoint's weights",
        file, first_few(changes.binding));
  }
  try {
    restore_tensors(checkpoint, job);
  } catch (const InputError& error) {
    reject("cannot resume from {}: {}", file, error.what());
  }
  // A flag that was forgotten would otherwise change the length and the schedule unseen.
  for (const std::string& change : changes.of_length) log::train.warn(change);
  return {std::move(checkpoint.state), checkpoint.metrics_bytes};
}

CheckpointKeeper::CheckpointKeeper(const RunFolder& folder, const Job& job,
                                   const TrainingState& state, MetricsLog& metrics,
                                   Checkpoint blank)
    : folder_(folder), job_(job), state_(state), metrics_(metrics), blank_(std::move(blank)) {
  if (state.position.step > 0) saved_step_ = state.position.step;
}

void CheckpointKeeper::observe(const Progress& progress) {
  const Interval& every = job_.settings.train.checkpoint_every;
  const bool due = every.unit == Interval::Unit::kSeconds
                       ? since_attempt_.seconds() >= every.count
                       : job_.pace.is_due(every, state_.position);
  // By the last Progress, the state is no longer one that a longer run could go on from.
  if (due && !progress.ends_run) try_to_save();
}

void CheckpointKeeper::save() {
  if (!is_saved()) write(capture());
}

void CheckpointKeeper::try_to_save() {
  if (is_saved()) return;
  Checkpoint checkpoint = capture();
  try {
    write(std::move(checkpoint));
  } catch (const RunError& error) {
    if (!failing_) {
      log::train.warn(fmt::format(
          "{}; the run goes on, but {}", error.what(),
          saved_step_ ? fmt::format("its last checkpoint is that of step {}", *saved_step_)
                      : "has no checkpoint"));
    }
    failing_ = true;
  }
  since_attempt_ = {};
}

Checkpoint CheckpointKeeper::capture() const {
  Checkpoint checkpoint = blank_;
  checkpoint.state = state_;
  capture_tensors(checkpoint, job_);
  return checkpoint;
}

void CheckpointKeeper::write(Checkpoint checkpoint) {
  const int64_t step = state_.position.step;
  checkpoint.metrics_bytes = metrics_.sync();
  save_checkpoint(std::move(checkpoint), folder_.checkpoint_file(step));
  for (const int64_t other : folder_.checkpoint_steps()) {
    if (other < step && other != saved_step_) unlink(folder_.checkpoint_file(other).c_str());
  }
  saved_step_ = step;
  failing_ = false;
}

}  // namespace paceline
