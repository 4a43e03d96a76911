#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

namespace paceline::cpu {

/// Memory that a thread will need soon. Products ask for a little of it now and then, so that it
/// arrives in the L2 cache while the multipliers are busy, and not while they wait.
class Lookahead {
 public:
  static constexpr int kCapacity = 32;

  void clear() { count_ = done_ = 0; }
  bool pending() const { return done_ < count_; }

  /// Runs are fetched in the order given. Those past the capacity are left out.
  void add(const void* start, int64_t bytes) {
    const auto* first = static_cast<const char*>(start);
    const char* line = first - reinterpret_cast<uintptr_t>(first) % kLineBytes;
    if (count_ < kCapacity && bytes > 0) runs_[count_++] = {line, first + bytes};
  }

  /// Fetches what memory delivers during so many vector multiplies. Inlined, it would take the
  /// registers that a product's inner loop needs.
  [[gnu::noinline]] void advance(int64_t multiplies) {
    for (int64_t bytes = std::min(multiplies * kBytesPerMultiply, kMostBytes);
         bytes > 0 && pending();) {
      Run& run = runs_[done_];
      const char* next = run.next;
      const char* end = next + std::min(bytes, run.end - next);
      bytes -= end - next;
      for (; next < end; next += kLineBytes) __builtin_prefetch(next, 0, 2);
      run.next = next;
      if (next >= run.end) ++done_;
    }
  }

 private:
  static constexpr int kLineBytes = 64;
  /// More than these would hold the products up.
  static constexpr int64_t kBytesPerMultiply = 4;
  static constexpr int64_t kMostBytes = 128 * int64_t{kLineBytes};

  struct Run {
    const char* next = nullptr;
    const char* end = nullptr;
  };

  std::array<Run, kCapacity> runs_;
  int count_ = 0;
  int done_ = 0;
};

}  // namespace paceline::cpu
