#pragma once

#include <memory>
#include <span>
#include <vector>

#include "cuda/card.h"

namespace paceline::cuda {

/// Hands out memory that lives as long as it does. Without a card it gives null and only counts, so
/// that a plan's size comes from the code that builds it.
class Arena {
 public:
  explicit Arena(Card* card) : card_(card) {}

  template <class Value>
  Value* take(int64_t count, Memory memory = Memory::kCard) {
    return static_cast<Value*>(take_bytes(memory, count * sizeof(Value)));
  }

  template <class Value>
  Value* zeros(int64_t count) {
    auto* taken = take<Value>(count);
    if (taken != nullptr) card_->fill(taken, 0, count * sizeof(Value));
    return taken;
  }

  /// Throws InputError if kernels could not index them.
  Values values(int64_t pixels, int channels, bool bf16 = false);
  /// As one pixel.
  Values copy_of(std::span<const float> numbers);

  double bytes(Memory memory) const { return bytes_[static_cast<int>(memory)]; }

 private:
  void* take_bytes(Memory memory, size_t bytes);

  Card* card_;
  std::vector<std::shared_ptr<void>> taken_;
  std::array<double, 2> bytes_{};
};

}  // namespace paceline::cuda
