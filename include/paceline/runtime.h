#pragma once

#include <optional>
#include <string>

namespace paceline {

/// Such as "1.2.3".
std::string version();

enum class Device { kCpu, kCuda };

inline constexpr int kMaxThreads = 1024;

/// Where the work runs. It changes results only by rounding.
struct Compute {
  /// From 1 to kMaxThreads. By default, the cores that the affinity mask and CPU quota allow.
  std::optional<int> threads;
  Device device = Device::kCpu;
};

/// Makes the whole process use one instruction set, such as "avx2", instead of the best one. Call
/// it while no Model exists and nothing trains. Throws InputError, which lists those available.
void use_simd(const std::string& name);

/// When quiet, only warnings go to standard error. It holds for the whole process.
void set_quiet(bool quiet);

}  // namespace paceline
