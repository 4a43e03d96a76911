#pragma once

#include <cstdint>
#include <vector>

#include "data/dataset.h"
#include "recipe/settings.h"

namespace paceline::cuda {

inline constexpr int kDefaultReplaySteps = 32;

/// Thresholds that change how a step runs, and its result only by rounding. They are estimates from
/// counts of instructions and launches; none has been tuned on a card.
struct Tuning {
  /// A layer goes to cuBLASLt or cuDNN if the largest batch has so many multiply-adds in it, and
  /// each of its sums so many terms. Below that, the launches that our kernel saves count for more.
  double library_work = 4e6;
  int64_t library_terms = 32;
  /// Threads share a sum only if each is left with this many terms. On a card that is not full,
  /// more threads cost nothing, and each term costs a wait for memory.
  int terms_per_thread = 1;
  /// Inference takes as many samples at once as have this many values in all their layers.
  int64_t inference_values = 32 << 20;
  /// A data set stays on the card if it takes at most this share of the memory that the model
  /// leaves.
  double resident_share = 0.5;
};

struct Options {
  /// The largest training batch; 0 for a learner that only infers.
  int batch_size = 0;
  int64_t seed = 0;
  AugmentSettings augment;
  /// Of the libraries' products in training.
  Precision precision = Precision::kFp32;
  /// The most steps in one captured graph.
  int replay_steps = kDefaultReplaySteps;
  /// These outlive the learner and do not change. Samples of any others are sent with each step.
  std::vector<const Dataset*> lasting_data;
  /// Whether the card has joined its peers', and `train` is to sum over them.
  bool joined = false;
  Tuning tuning;
};

}  // namespace paceline::cuda
