#include "cuda/nvidia/calls.h"

#include <chrono>
#include <thread>

#include "base/error.h"
#include "base/stopwatch.h"
#include "base/text.h"

namespace paceline::cuda::nvidia {

void check(cudaError_t status, std::string_view activity) {
  if (status != cudaSuccess) fail("CUDA failed while {}: {}", activity, cudaGetErrorString(status));
}

std::shared_ptr<void> allocate_on_card(size_t bytes) {
  void* memory = nullptr;
  const cudaError_t status = cudaMalloc(&memory, bytes);
  if (status == cudaErrorMemoryAllocation) {
    fail("the card has no room for another {}; use a smaller batch size or model",
         format_bytes(static_cast<double>(bytes)));
  }
  check(status, "allocating");
  return {memory, Release<cudaFree>()};
}

bool poll(double seconds, const std::function<bool()>& is_done) {
  // Waking from sleep takes as long as several small steps.
  constexpr double kBusySeconds = 0.005;
  constexpr std::chrono::microseconds kPause(50);
  const Stopwatch stopwatch;
  while (true) {
    // Read first, so that a process that was suspended asks once more.
    const double waited = stopwatch.seconds();
    if (is_done()) return true;
    if (waited > seconds) return false;
    waited < kBusySeconds ? std::this_thread::yield() : std::this_thread::sleep_for(kPause);
  }
}

}  // namespace paceline::cuda::nvidia
