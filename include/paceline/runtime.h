#pragma once

#include <optional>
#include <string>

#include "paceline/parallel.h"

namespace paceline {

/// Such as "1.2.3".
std::string version();

enum class Device { kCpu, kCuda };

inline constexpr int kMaxThreads = 1024;
inline constexpr int kMaxBatchesPerStep = 4096;

/// Where the work runs. It changes results only by rounding, except where a strategy is defined by
/// its count of workers, and for batch norm in a pipeline.
struct Compute {
  /// From 1 to kMaxThreads. By default, the cores that the affinity mask and CPU quota allow,
  /// shared out among the workers that have them. A count is for each worker.
  std::optional<int> threads;
  Device device = Device::kCpu;
  /// For `train` and `bench`.
  Workers workers;
  /// From 1 to kMaxBatchesPerStep: the steps in one call of the CPU's learner, or in one captured
  /// graph on a card. It never changes a result.
  std::optional<int> batches_per_step;
};

/// Makes the whole process use one instruction set, such as "avx2", instead of the best one. Call
/// it while no Model exists and nothing trains. Throws InputError, which lists those available.
void use_simd(const std::string& name);

/// Takes LEVEL or COMPONENT=LEVEL, with commas between, such as "warning,parallel=debug". It holds
/// for the whole process. Throws InputError, which lists the levels and components.
void set_log_levels(const std::string& levels);

}  // namespace paceline
