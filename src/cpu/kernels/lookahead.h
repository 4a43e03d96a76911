#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

namespace paceline::cpu {

/// Memory that a thread will need soon. Products ask for a little of it now and then, so that it
/// arrives in the L2 cache while the multipliers are busy, and not while they wait.
class Lookahead {
 public:
  void clear() { count_ = done_ = 0; }
  bool pending() const { return done_ < count_; }

  /// Runs are fetched in the order given. Those past the capacity are left out.
  void add(const float* start, int64_t floats) {
    if (count_ < kCapacity && floats > 0) runs_[count_++] = {start, start + floats};
  }

  /// Only while some memory is pending.
  [[gnu::always_inline]] void advance(int64_t lines) {
    constexpr int kLineFloats = 16;
    Run& run = runs_[done_];
    const float* next = run.next;
    const int64_t floats = std::min<int64_t>(lines * kLineFloats, run.end - next);
    for (int64_t i = 0; i < floats; i += kLineFloats) __builtin_prefetch(next + i, 0, 2);
    run.next += floats;
    if (run.next == run.end) ++done_;
  }

 private:
  static constexpr int kCapacity = 32;

  struct Run {
    const float* next = nullptr;
    const float* end = nullptr;
  };

  std::array<Run, kCapacity> runs_;
  int count_ = 0;
  int done_ = 0;
};

}  // namespace paceline::cpu
