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
  /// How long the metrics file was.
  int64_t metrics_bytes = 0;
};

/// Fills in the weights and the optimizer's state. Throws RunError if any is not finite.
void capture_tensors(Checkpoint& checkpoint, const Job& job);

/// The reverse, for a job of the same provenance. Throws InputError if the checkpoint lies beyond
/// that job's end.
void restore_tensors(const Checkpoint& checkpoint, const Job& job);

/// Throws RunError, and leaves `file` as it was, if the write fails.
void save_checkpoint(Checkpoint checkpoint, const std::filesystem::path& file);

/// Throws InputError if it is damaged, or NewerFormat.
Checkpoint load_checkpoint(const std::filesystem::path& file);

}  // namespace paceline
