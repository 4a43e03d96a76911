#pragma once

#include <cstdint>

#include "optim/rules.h"

namespace paceline::cuda {

struct SampleRecord {
  /// Among StepRecord::stored.
  uint32_t row;
  int32_t label;
  float target;
};

struct SampleResult {
  double loss;
  int32_t guess;
};

/// All that differs between steps of one size. Kernels read it on the card, so a captured graph
/// serves any such step. Its pointers are the card's.
struct StepRecord {
  const void* stored;
  bool stored_as_bytes;
  int64_t epoch;
  int64_t position;
  /// One over the samples, or over their weights, of all the workers.
  double sample_share;
  /// Null if all classes count alike.
  const float* class_weights;
  Update update;
};

/// Where one step's kernels find its facts and leave its results.
struct StepSlot {
  const StepRecord* record = nullptr;
  const SampleRecord* samples = nullptr;
  SampleResult* results = nullptr;
};

}  // namespace paceline::cuda
