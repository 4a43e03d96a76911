#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "data/preprocessing.h"
#include "graph/network.h"
#include "learner/profile.h"

/// What the rest of Paceline sees of the CPU back end.
namespace paceline::cpu {

/// The planner's thresholds. They change how a step runs, and its result only by rounding.
struct Tuning {
  /// A thread with fewer multiply-adds than this in a step would spend longer at barriers.
  int64_t work_per_thread = 150'000;
  /// It needs this many more for each weight whose gradient the threads add up, since that and the
  /// new weight pass between their caches, which may be on different chips.
  int64_t work_per_summed_weight = 100;
  /// Where samples are too few, threads share a layer's rows, if that gives each this many
  /// multiply-adds of the average layer.
  int64_t work_per_row_share = 150'000;
  /// A layer with this many weights has them shared out among threads, and not copied for each.
  int64_t wide_weights = 128 << 10;
  /// Winograd's algorithm is used where it is estimated to take less than this share of the time.
  double winograd_cost = 0.85;
  /// The most samples that a thread takes through a phase together.
  int max_tile = 32;
  /// Rounding a layer's operands to bf16 pays from so many products in each of its sums.
  int bf16_terms = 16;
  /// Batch norm's output is not kept once a thread's part of the batch has so many values.
  int64_t recompute_values = 256 << 10;
};

struct Options {
  /// The most threads to use. A step too small to share out uses fewer.
  int threads = 1;
  /// The largest training batch; 0 for a learner that only infers.
  int batch_size = 0;
  int64_t seed = 0;
  AugmentSettings augment;
  /// Of training. With bf16, a layer still multiplies in fp32 wherever that is faster.
  Precision precision = Precision::kFp32;
  Tuning tuning;
};

/// Plans without allocating the model, so it is quick for one of any size.
PlanSummary summarise_plan(const Network& network, const Options& options);

/// The weights start at zero: pack some into weights(). Check summarise_plan's memory first.
std::unique_ptr<ProfilingLearner> make_learner(const Network& network,
                                               const Preprocessing& preprocessing,
                                               const Options& options);

/// The instruction sets that this build and processor share, best first: "avx512", "avx2",
/// "ssse3", "neon".
std::vector<std::string> vector_targets();

/// The one in use, which is the best unless another was chosen.
std::string vector_target();

/// For the whole process, while no learner exists. Throws InputError if `name` is not available.
void use_vector_target(const std::string& name);

/// Measures the operations a second that `threads` threads reach at most. Takes about 0.1 s. Ask
/// for bf16 only if some op is in it.
double measure_peak_flops(int threads, Precision precision);

}  // namespace paceline::cpu
