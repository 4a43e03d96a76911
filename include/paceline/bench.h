/// @file
/// Measuring speed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "paceline/export.h"
#include "paceline/recipe.h"
#include "paceline/runtime.h"

namespace paceline {

/// The longest warm-up or measurement.
inline constexpr double kMaxBenchSeconds = 86400;

/// How long to measure, and where.
struct BenchOptions {
  /// Training before the clock starts. Speed changes as a net learns and its gradients thin out.
  double warmup_seconds = 1;
  /// The least time that is measured.
  double seconds = 2;
  /// Where it runs.
  Compute compute{};
};

/// One fused op, or the waiting at barriers.
struct OpSpeed {
  /// As in PhaseReport::ops.
  std::string name;
  /// The mean over the threads.
  double seconds_per_step = 0;
  /// Of a step's time, from 0 to 1.
  double step_share = 0;
  /// Counts only products that were really computed.
  double gflops = 0;
  /// Of the peak in the op's own precision.
  double peak_share = 0;
};

/// How fast a recipe trains.
struct BenchResult {
  /// Sampling and updates included.
  double samples_per_second = 0;
  /// Of the measured part.
  int64_t steps = 0;
  /// In those steps.
  int64_t samples = 0;
  /// That they took.
  double seconds = 0;
  /// The mean training loss over the measured part.
  double loss = 0;
  /// Before the measured part.
  int64_t warmup_steps = 0;
  /// Over all workers.
  int batch_size = 0;
  /// The threads on offer.
  int threads = 0;
  /// Those that a step is large enough for.
  int threads_used = 0;
  /// The instruction set, such as "avx2".
  std::string simd;
  /// What `threads` threads reach at most in fp32, as measured. 0 with `parallel`.
  double peak_gflops = 0;
  /// Likewise in bf16. 0 unless some op multiplies in it.
  double peak_bf16_gflops = 0;
  /// From a separate short pass, since timing each op slows a step down. Empty with `parallel`.
  std::vector<OpSpeed> ops;
  /// As in TrainResult.
  std::optional<ParallelReport> parallel;
  /// "cpu", or the model of the card. On a card, the peaks are those of a large matrix product, and
  /// each op is timed alone, so that their sum leaves out the gaps and the overlaps between them.
  std::string device;
};

/// Measures how fast a recipe trains on its data, with its optimizer and sampler, a constant
/// learning rate and the first epoch's batch size. Writes no file. Throws InputError as `train`
/// does, and RunError if it diverges.
PACELINE_API BenchResult bench(const RecipeSource& recipe, const BenchOptions& options = {});

/// How fast a net predicts.
struct PredictionSpeed {
  /// Of many samples in one call.
  double samples_per_second = 0;
  /// The mean time of a call for one sample.
  double latency_seconds = 0;
  /// On offer.
  int threads = 0;
  /// As in BenchResult.
  std::string simd;
  /// As in BenchResult.
  std::string device;
};

/// Measures how fast a recipe's net turns the training images in memory into probabilities, as
/// `Model::predict` does. Each figure gets the warm-up and the seconds. It takes one worker.
PACELINE_API PredictionSpeed bench_prediction(const RecipeSource& recipe,
                                              const BenchOptions& options = {});

}  // namespace paceline
