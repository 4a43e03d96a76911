#pragma once

#include <cuda_runtime_api.h>

#include <atomic>
#include <functional>
#include <memory>
#include <string_view>
#include <type_traits>

// What all calls of NVIDIA's libraries share: errors, ownership and waiting.

namespace paceline::cuda::nvidia {

/// Throws RunError. `activity` is such as "copying".
void check(cudaError_t status, std::string_view activity);

/// Set once a wait has failed. Nothing is released from then on, since that would wait too.
inline std::atomic<bool> card_is_stuck{false};

template <auto kRelease>
struct Release {
  void operator()(auto* handle) const {
    if (!card_is_stuck) kRelease(handle);
  }
};

template <class Handle, auto kRelease>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release<kRelease>>;

/// On the current card. Throws RunError if there is no room.
std::shared_ptr<void> allocate_on_card(size_t bytes);

/// Asks until `is_done` holds, and returns false if it still does not after so long.
bool poll(double seconds, const std::function<bool()>& is_done);

}  // namespace paceline::cuda::nvidia
