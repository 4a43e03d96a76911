/// @file
/// Where the work runs, and settings of the whole process.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "paceline/export.h"
#include "paceline/parallel.h"

namespace paceline {

/// Such as "1.2.3".
PACELINE_API std::string version();

/// The CPU, or one of NVIDIA's cards.
enum class Device { kCpu, kCuda };

/// The limit of Compute::threads.
inline constexpr int kMaxThreads = 1024;
/// The limit of Compute::batches_per_step.
inline constexpr int kMaxBatchesPerStep = 4096;

/// Where the work runs. It changes results only by rounding, except where a strategy is defined by
/// its count of workers, and for batch norm in a pipeline.
struct Compute {
  /// From 1 to kMaxThreads. By default, the cores that the affinity mask and CPU quota allow,
  /// shared out among the workers that have them. A count is for each worker.
  std::optional<int> threads{};
  /// A card needs a build with the CUDA module.
  Device device = Device::kCpu;
  /// For `train` and `bench`.
  Workers workers{};
  /// From 1 to kMaxBatchesPerStep: the steps in one call of the CPU's learner, or in one captured
  /// graph on a card. It never changes a result.
  std::optional<int> batches_per_step{};
};

/// Makes the whole process use one instruction set, such as "avx2", instead of the best one. Call
/// it while no Model exists and nothing trains. Throws InputError, which lists those available.
PACELINE_API void use_simd(const std::string& name);

/// Takes LEVEL or COMPONENT=LEVEL, with commas between, such as "warning,parallel=debug". It holds
/// for the whole process. Throws InputError, which lists the levels and components.
PACELINE_API void set_log_levels(const std::string& levels);

/// Gets one line of the log. It may be called on any thread.
using LogSink = std::function<void(std::string_view line, bool is_warning)>;

/// Sends the log there and not to standard error, or undoes that if `sink` is empty. It holds for
/// the whole process. Call it while no other call is under way.
PACELINE_API void set_log_sink(LogSink sink);

}  // namespace paceline
