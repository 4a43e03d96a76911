#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <thread>
#include <vector>

namespace paceline {

/// A half-open range of indices.
struct Range {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
  bool contains(int64_t index) const { return index >= begin && index < end; }
};

/// Part `index` of `total` items cut into `parts` that differ by at most one item.
inline Range share_of(int64_t total, int64_t index, int64_t parts) {
  return {total * index / parts, total * (index + 1) / parts};
}

inline Range share_of(Range whole, int64_t index, int64_t parts) {
  const Range part = share_of(whole.size(), index, parts);
  return {whole.begin + part.begin, whole.begin + part.end};
}

/// While it lives, the calling thread flushes denormal numbers to zero, which are very slow.
class FlushedDenormals {
 public:
  FlushedDenormals();
  FlushedDenormals(const FlushedDenormals&) = delete;
  FlushedDenormals& operator=(const FlushedDenormals&) = delete;
  ~FlushedDenormals();

 private:
  uint64_t earlier_mode_;
};

/// A fixed group of threads that run one function together and meet at barriers. Work is split
/// statically by thread number, which is what keeps every sum in a fixed order.
class Team {
 public:
  /// The calling thread counts as one. Throws RunError if the others cannot be started.
  explicit Team(int size);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  int size() const { return size_; }

  /// Calls `work(thread)` on every thread, the caller's being 0, with denormal numbers flushed to
  /// zero, and waits for all. `work` must not throw.
  void run(const std::function<void(int)>& work);

  /// Inside `work`: waits until every thread has called it.
  void barrier();

 private:
  void serve(int thread);
  void wait_for_change(const std::atomic<uint32_t>& counter, uint32_t seen) const;
  void stop();

  int size_;
  int spins_;
  const std::function<void(int)>* work_ = nullptr;
  // Each on its own cache line, since threads poll them.
  alignas(64) std::atomic<uint32_t> jobs_{0};
  alignas(64) std::atomic<int> arrived_{0};
  alignas(64) std::atomic<uint32_t> crossings_{0};
  alignas(64) std::vector<std::thread> threads_;
};

}  // namespace paceline
