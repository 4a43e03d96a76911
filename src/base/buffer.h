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
  explicit Pages(size_t bytes);

  void* data() const { return data_; }

 private:
  struct Unmap {
    size_t bytes;
    void operator()(void* start) const;
  };

  std::unique_ptr<void, Unmap> mapping_;
  void* data_ = nullptr;
};

/// A zeroed array of plain values, aligned for any vector width.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(size_t size) : pages_(size * sizeof(T)), size_(size) {}

  T* data() const { return static_cast<T*>(pages_.data()); }
  size_t size() const { return size_; }
  std::span<T> span() const { return {data(), size_}; }
  T& operator[](size_t index) const { return data()[index]; }

 private:
  Pages pages_;
  size_t size_ = 0;
};

}  // namespace paceline
