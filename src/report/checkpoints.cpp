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
      for (const std::string& fault : faults)
        log::train.warn(fault + "; using the checkpoint before it");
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

Resumption resume(const RunFolder* folder, const Job& job, const Provenance& provenance) {
  if (folder == nullptr) return {restore({}, job)};
  Checkpoint checkpoint = load_newest(*folder);
  const std::string file = folder->checkpoint_file(checkpoint.state.position.step);
  const Differences changes = differences(checkpoint.provenance, provenance);
  if (!changes.binding.empty()) {
    reject(
        "cannot resume from {}, which is of another run: {}. Start a new run with another --out; "
        "--init takes a checkpoint's weights",
        file, first_few(changes.binding));
  }
  Resumption start{.metrics_bytes = checkpoint.metrics_bytes};
  try {
    start.state = restore(std::move(checkpoint), job);
  } catch (const InputError& error) {
    reject("cannot resume from {}: {}", file, error.what());
  }
  // A flag that was forgotten would otherwise change the length and the schedule unseen.
  for (const std::string& change : changes.of_length) log::train.warn(change);
  return start;
}

CheckpointStore::CheckpointStore(const RunFolder& folder, MetricsLog& metrics, int64_t first_step)
    : folder_(folder), metrics_(metrics) {
  if (first_step > 0) saved_step_ = first_step;
}

void CheckpointStore::write(Checkpoint checkpoint) {
  const int64_t step = checkpoint.state.position.step;
  checkpoint.metrics_bytes = metrics_.sync();
  save_checkpoint(std::move(checkpoint), folder_.checkpoint_file(step));
  for (const int64_t other : folder_.checkpoint_steps()) {
    if (other < step && other != saved_step_) unlink(folder_.checkpoint_file(other).c_str());
  }
  saved_step_ = step;
  failing_ = false;
  log::train.debug("saved " + folder_.checkpoint_file(step).string());
}

void CheckpointStore::try_to_write(Checkpoint checkpoint) {
  try {
    write(std::move(checkpoint));
  } catch (const RunError& error) {
    if (std::exchange(failing_, true)) return;
    log::train.warn(fmt::format(
        "{}; the run goes on, but {}", error.what(),
        saved_step_ ? fmt::format("its last checkpoint is that of step {}", *saved_step_)
                    : "has no checkpoint"));
  }
}

CheckpointKeeper::CheckpointKeeper(const Job& job, const TrainingState& state, Checkpoint blank,
                                   CheckpointStore* store)
    : job_(job), state_(state), blank_(std::move(blank)), store_(store) {}

void CheckpointKeeper::observe(const Progress& progress) {
  const Interval& every = job_.settings.train.checkpoint_every;
  const bool due = every.unit == Interval::Unit::kSeconds
                       ? job_.anywhere(store_ != nullptr && since_attempt_.seconds() >= every.count)
                       : job_.pace.is_due(every, state_.position);
  // By the last Progress, the state is no longer one that a longer run could go on from.
  if (due && !progress.ends_run) try_to_save();
}

void CheckpointKeeper::save_by(void (CheckpointStore::*write)(Checkpoint)) {
  if (!job_.anywhere(store_ != nullptr && !store_->has(state_.position.step))) return;
  const Stopwatch stopwatch;
  Checkpoint checkpoint = blank_;
  checkpoint.state = state_;
  capture_tensors(checkpoint, job_);
  if (store_ != nullptr) (store_->*write)(std::move(checkpoint));
  since_attempt_ = {};
  seconds_ += stopwatch.seconds();
}

}  // namespace paceline
