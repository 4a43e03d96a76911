#include "base/buffer.h"

#include <sanitizer/asan_interface.h>
#include <sys/mman.h>

#include <cstdint>
#include <new>

namespace paceline {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;
constexpr size_t kGuard = 4096;

}  // namespace

Pages::Pages(size_t count, size_t element_bytes) {
  if (count > PTRDIFF_MAX / element_bytes) throw std::bad_alloc();
  const size_t bytes = count * element_bytes;
  if (bytes == 0) return;
  // A huge page takes one fault in place of 512, and keeps the cache's sets evenly used.
  const bool huge = bytes >= kHugePage / 4;
  const size_t alignment = huge ? kHugePage : kGuard;
  const size_t used = (bytes + alignment - 1) / alignment * alignment;
  const size_t mapped = used + alignment + kGuard;
  void* start = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();

  void* data = static_cast<char*>(start) + kGuard;
  size_t space = mapped - kGuard;
  std::align(alignment, used, data, space);
  if (huge) madvise(data, used, MADV_HUGEPAGE);

  // AddressSanitizer does not know the bounds of a mapping unless told.
  ASAN_POISON_MEMORY_REGION(start, mapped);
  ASAN_UNPOISON_MEMORY_REGION(data, bytes);
  data_ = {data, Unmap{bytes, start, mapped}};
}

void Pages::Unmap::operator()(void* /*data*/) const {
  ASAN_UNPOISON_MEMORY_REGION(start, mapped);
  munmap(start, mapped);
}

}  // namespace paceline
