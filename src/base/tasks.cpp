#include "base/tasks.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <future>
#include <mutex>
#include <vector>

namespace paceline {

void run_tasks(int64_t count, int threads, const std::function<void(int64_t)>& task) {
  std::atomic<int64_t> next = 0;
  std::mutex guard;
  int64_t failed = count;
  std::exception_ptr failure;
  const auto work = [&] {
    for (int64_t index = next++; index < count; index = next++) {
      try {
        task(index);
      } catch (...) {
        next = count;
        const std::scoped_lock lock(guard);
        if (index > failed) return;
        failed = index;
        failure = std::current_exception();
      }
    }
  };
  std::vector<std::future<void>> helpers;
  for (int thread = 1; thread < std::min<int64_t>(threads, count); ++thread) {
    helpers.push_back(std::async(work));
  }
  work();
  for (std::future<void>& helper : helpers) helper.get();
  if (failure) std::rethrow_exception(failure);
}

void run_over_rows(int64_t rows, int64_t row_values, int threads,
                   const std::function<void(Range)>& task) {
  constexpr int64_t kTaskValues = 1 << 18;
  const int64_t tasks = std::min(rows, rows * row_values / kTaskValues + 1);
  run_tasks(tasks, threads, [&](int64_t index) { task(share_of(rows, index, tasks)); });
}

}  // namespace paceline
