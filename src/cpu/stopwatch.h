#pragma once

#include <chrono>
#include <cstdint>
#include <vector>

namespace paceline::cpu {

/// Books one thread's time and arithmetic to the entries of a profile. Until started, it is free.
class alignas(64) Stopwatch {
 public:
  struct Entry {
    double seconds = 0;
    int64_t multiply_adds = 0;
  };

  void start(size_t entries) {
    entries_.assign(entries, {});
    last_ = Clock::now();
  }

  /// Books the time since the last call to `entry`, and moves `multiply_adds` there.
  void lap(size_t entry, int64_t& multiply_adds) {
    if (!entries_.empty()) {
      const Clock::time_point now = Clock::now();
      entries_[entry].seconds += std::chrono::duration<double>(now - last_).count();
      entries_[entry].multiply_adds += multiply_adds;
      last_ = now;
    }
    multiply_adds = 0;
  }

  std::vector<Entry> stop() { return std::move(entries_); }

 private:
  using Clock = std::chrono::steady_clock;

  std::vector<Entry> entries_;
  Clock::time_point last_;
};

}  // namespace paceline::cpu
