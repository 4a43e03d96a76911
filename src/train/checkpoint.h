#pragma once

#include <array>
#include <cstdint>
#include <filesystem>

#include "model/model_file.h"
#include "train/job.h"
#include "train/provenance.h"
#include "train/state.h"

namespace paceline {

/// All that it takes to go on with a run. Its file is also a model file, of the latest weights.
struct Checkpoint {
  StoredModel model;
  Provenance provenance;
  TrainingState state;
  /// Each slot of the optimizer's state, in the canonical layout.
  std::array<Tensors, 2> optimizer;
  EnsembleState ensemble;
  /// How long the metrics file was.
  int64_t metrics_bytes = 0;
};

/// Fills in the weights, and the state of the optimizer and the strategy. Every worker calls it.
/// Throws RunError if a weight is not finite.
void capture_tensors(Checkpoint& checkpoint, const Job& job);

/// The reverse, which also returns the state. `checkpoint` is read on the first worker, and must
/// have the job's provenance. Throws InputError there if the job cannot go on from it.
TrainingState restore(Checkpoint checkpoint, const Job& job);

/// Throws RunError, and leaves `file` as it was, if the write fails.
void save_checkpoint(Checkpoint checkpoint, const std::filesystem::path& file);

/// Throws InputError if it is damaged, or NewerFormat.
Checkpoint load_checkpoint(const std::filesystem::path& file);

}  // namespace paceline
