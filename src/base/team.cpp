#include "base/team.h"

#include <pthread.h>
#include <sched.h>

#include <chrono>
#include <system_error>

#include "base/error.h"
#include "base/machine.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace paceline {
namespace {

#ifdef __x86_64__
constexpr uint64_t kFlushDenormals = 0x8040;  // MXCSR: flush-to-zero and denormals-are-zero.

uint64_t float_mode() {
  return _mm_getcsr();
}
void set_float_mode(uint64_t mode) {
  _mm_setcsr(static_cast<unsigned>(mode));
}
void relax() {
  _mm_pause();
}
#else
constexpr uint64_t kFlushDenormals = 1 << 24;  // FPCR: flush-to-zero.

uint64_t float_mode() {
  uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void set_float_mode(uint64_t mode) {
  asm volatile("msr fpcr, %0" : : "r"(mode));
}
void relax() {
  asm volatile("yield");
}
#endif

// A waiting thread polls for a few microseconds, then offers its core to others between polls,
// and at last sleeps. Waking a sleeper takes longer than a whole step of a small net.
constexpr int kSpins = 200;
constexpr std::chrono::milliseconds kYieldTime{2};

/// Linux often starts a thread on its maker's core, and takes some 10 ms to move one that is so
/// busy. That doubles a small run. The thread stays free to go anywhere.
void move_off_own_core(std::thread& thread) {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  cpu_set_t others = allowed;
  CPU_CLR(sched_getcpu(), &others);
  for (const cpu_set_t& cores : {others, allowed})
    pthread_setaffinity_np(thread.native_handle(), sizeof cores, &cores);
}

}  // namespace

FlushedDenormals::FlushedDenormals() : earlier_mode_(float_mode()) {
  set_float_mode(earlier_mode_ | kFlushDenormals);
}

FlushedDenormals::~FlushedDenormals() {
  set_float_mode(earlier_mode_);
}

Team::Team(int size) : size_(size), spins_(size > 1 && size <= usable_cores() ? kSpins : 0) {
  try {
    for (int thread = 1; thread < size; ++thread)
      move_off_own_core(threads_.emplace_back(&Team::serve, this, thread));
  } catch (const std::system_error& error) {
    stop();
    fail("cannot start {} threads: {}", size, error.code().message());
  }
}

Team::~Team() {
  stop();
}

void Team::run(const std::function<void(int)>& work) {
  work_ = &work;
  ++jobs_;
  jobs_.notify_all();
  const FlushedDenormals flushed;
  work(0);
  barrier();
}

void Team::barrier() {
  if (size_ == 1) return;
  const uint32_t seen = crossings_.load();
  if (++arrived_ < size_) {
    wait_for_change(crossings_, seen);
    return;
  }
  arrived_.store(0, std::memory_order_relaxed);
  ++crossings_;
  crossings_.notify_all();
}

void Team::serve(int thread) {
  const FlushedDenormals flushed;
  for (uint32_t done = 0;; ++done) {
    wait_for_change(jobs_, done);
    if (work_ == nullptr) return;
    (*work_)(thread);
    barrier();
  }
}

void Team::wait_for_change(const std::atomic<uint32_t>& counter, uint32_t seen) const {
  for (int spin = 0; spin < spins_; ++spin) {
    if (counter.load() != seen) return;
    relax();
  }
  const auto deadline = std::chrono::steady_clock::now() + kYieldTime;
  while (counter.load() == seen && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::yield();
  }
  counter.wait(seen);
}

void Team::stop() {
  work_ = nullptr;
  ++jobs_;
  jobs_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

}  // namespace paceline
