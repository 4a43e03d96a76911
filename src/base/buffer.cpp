#include "base/buffer.h"

#include <sanitizer/asan_interface.h>
#include <sys/mman.h>

#include <new>

namespace paceline {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;
constexpr size_t kGuard = 4096;

}  // namespace

Pages::Pages(size_t bytes) {
  if (bytes == 0) return;
  // A huge page takes one fault in place of 512, and keeps the cache's sets evenly used.
  const bool huge = bytes >= kHugePage / 4;
  const size_t alignment = huge ? kHugePage : kGuard;
  const size_t used = (bytes + alignment - 1) / alignment * alignment;
  const size_t mapped = used + alignment + kGuard;
  void* start = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  mapping_ = {start, Unmap{mapped}};

  data_ = static_cast<char*>(start) + kGuard;
  size_t space = mapped - kGuard;
  std::align(alignment, used, data_, space);
  if (huge) madvise(data_, used, MADV_HUGEPAGE);

  // AddressSanitizer does not know the bounds of a mapping unless told.
  ASAN_POISON_MEMORY_REGION(start, mapped);
  ASAN_UNPOISON_MEMORY_REGION(data_, bytes);
}

void Pages::Unmap::operator()(void* start) const {
  ASAN_UNPOISON_MEMORY_REGION(start, bytes);
  munmap(start, bytes);
}

}  // namespace paceline
