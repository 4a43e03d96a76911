#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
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

/// Changes whenever the file does.
std::string stamp_of(const char* path);

/// Up to the first `most` bytes, and the stamp that the file had before. For many small files,
/// where mapping each costs more than a copy. Throws as MappedFile does.
std::string read_file(const char* path, size_t most, std::string& stamp);

/// The crash of what. To survive that of the machine takes waiting for the disk.
enum class Survives { kProcess, kMachine };

/// Afterwards `path` holds its old content or all of `content`, even after a crash. Throws
/// RunError, and leaves no temporary file, if the write fails.
void write_atomically(const std::filesystem::path& path, std::string_view content,
                      Survives survives = Survives::kMachine);

/// This thread's name for `path` until it is whole.
std::filesystem::path partial_name(const std::filesystem::path& path);

/// Removes what killed writers left under such names of the files whose names start so. Nobody may
/// be writing those.
void remove_partial_writes(const std::filesystem::path& folder, std::string_view name_start);

/// Creates a file of `size` bytes for its owner alone, and maps it to be written in place, so they
/// need not fit in memory. Throws RunError if there is no room.
std::shared_ptr<uint8_t> create_mapped(const std::filesystem::path& path, size_t size);

/// A file that grows by whole pieces.
class GrowingFile {
 public:
  /// Creates the file, or keeps its first `size` bytes. Throws RunError.
  GrowingFile(const std::filesystem::path& path, int64_t size);
  GrowingFile(const GrowingFile&) = delete;
  GrowingFile& operator=(const GrowingFile&) = delete;
  ~GrowingFile();

  int64_t size() const { return size_; }

  /// Throws RunError, and leaves the file as it was, if the write fails.
  void append(std::string_view piece);

  /// Waits until the content would survive a crash. Throws RunError.
  void sync() const;

 private:
  std::filesystem::path path_;
  int descriptor_;
  int64_t size_;
};

}  // namespace paceline
