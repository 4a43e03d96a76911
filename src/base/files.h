#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>

namespace paceline {

/// A whole file, mapped read-only.
class MappedFile {
 public:
  /// Throws InputError, with the path and the reason, unless it is a readable regular file.
  explicit MappedFile(const std::filesystem::path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::span<const uint8_t> bytes() const { return {static_cast<const uint8_t*>(start_), size_}; }
  std::string_view text() const { return {static_cast<const char*>(start_), size_}; }

 private:
  void* start_ = nullptr;
  size_t size_ = 0;
};

/// Afterwards `path` holds its old content or all of `content`, even after a crash. Throws
/// RunError, and leaves no temporary file, if the write fails.
void write_atomically(const std::filesystem::path& path, std::string_view content);

}  // namespace paceline
