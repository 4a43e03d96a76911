#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace paceline {

/// Zeroed pages straight from the kernel, huge ones where the size warrants it. Untouched pages
/// cost nothing.
class Pages {
 public:
  Pages() = default;
  /// Throws std::bad_alloc.
  Pages(size_t count, size_t element_bytes);

  void* data() const { return data_.get(); }
  size_t bytes() const { return data_ ? data_.get_deleter().bytes : 0; }

 private:
  struct Unmap {
    size_t bytes;
    /// The whole mapping, with its guards.
    void* start;
    size_t mapped;
    void operator()(void* data) const;
  };

  std::unique_ptr<void, Unmap> data_;
};

/// A zeroed array of plain values, aligned for any vector width.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(size_t size) : pages_(size, sizeof(T)) {}

  T* data() const { return static_cast<T*>(pages_.data()); }
  size_t size() const { return pages_.bytes() / sizeof(T); }
  std::span<T> span() const { return {data(), size()}; }
  T& operator[](size_t index) const { return data()[index]; }

 private:
  Pages pages_;
};

}  // namespace paceline
