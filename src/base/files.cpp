#include "base/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <tuple>

#include "base/error.h"

namespace paceline {
namespace {

/// Turns a system call's failure into std::system_error.
template <class Result>
Result checked(Result result) {
  if (result < 0) throw std::system_error(errno, std::generic_category());
  return result;
}

class Descriptor {
 public:
  Descriptor(const std::filesystem::path& path, int flags)
      : number_(checked(open(path.c_str(), flags | O_CLOEXEC, 0666))) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(number_); }

  int number() const { return number_; }

 private:
  int number_;
};

constexpr std::string_view kPartialSuffix = ".partial";

[[noreturn]] void fail_writing(const std::filesystem::path& path, std::error_code reason) {
  fail("cannot write {}: {}", path.string(), reason.message());
}

void write_at(int descriptor, int64_t offset, std::string_view content) {
  while (!content.empty()) {
    const ssize_t written = checked(pwrite(descriptor, content.data(), content.size(), offset));
    content.remove_prefix(written);
    offset += written;
  }
}

void write_and_sync(const std::filesystem::path& path, std::string_view content) {
  const Descriptor file(path, O_WRONLY | O_CREAT | O_TRUNC);
  write_at(file.number(), 0, content);
  checked(fsync(file.number()));
}

/// Makes a rename durable. Where a folder cannot be opened or synced, the file is still whole.
void sync_folder(const std::filesystem::path& path) {
  const int folder = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (folder < 0) return;
  fsync(folder);
  close(folder);
}

}  // namespace

MappedFile::MappedFile(const std::filesystem::path& path) {
  try {
    // Without O_NONBLOCK, opening a named pipe would wait for a writer.
    const Descriptor file(path, O_RDONLY | O_NONBLOCK);
    struct stat status {};
    checked(fstat(file.number(), &status));
    if (S_ISDIR(status.st_mode)) reject("{} is a folder, where a file is needed", path.string());
    if (!S_ISREG(status.st_mode)) reject("{} is not a regular file", path.string());
    if (status.st_size == 0) return;
    size_ = status.st_size;
    start_ = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file.number(), 0);
    if (start_ == MAP_FAILED) throw std::system_error(errno, std::generic_category());
  } catch (const std::system_error& error) {
    reject("cannot read {}: {}", path.string(), error.code().message());
  }
}

MappedFile::~MappedFile() {
  if (start_ != nullptr) munmap(start_, size_);
}

void write_atomically(const std::filesystem::path& path, std::string_view content) {
  const std::filesystem::path temporary =
      fmt::format("{}.{}{}", path.string(), gettid(), kPartialSuffix);
  try {
    write_and_sync(temporary, content);
    std::filesystem::rename(temporary, path);
  } catch (const std::system_error& error) {
    unlink(temporary.c_str());
    fail_writing(path, error.code());
  }
  sync_folder(std::filesystem::absolute(path).parent_path());
}

void remove_partial_writes(const std::filesystem::path& folder, std::string_view name_start) {
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(name_start) && name.ends_with(kPartialSuffix))
      unlink(entry.path().c_str());
  }
}

GrowingFile::GrowingFile(const std::filesystem::path& path, int64_t size)
    : path_(path),
      descriptor_(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666)),
      size_(size) {
  if (descriptor_ >= 0 && ftruncate(descriptor_, size) == 0) return;
  const std::error_code reason(errno, std::generic_category());
  close(descriptor_);
  fail_writing(path, reason);
}

GrowingFile::~GrowingFile() {
  close(descriptor_);
}

void GrowingFile::append(std::string_view piece) {
  try {
    write_at(descriptor_, size_, piece);
  } catch (const std::system_error& error) {
    std::ignore = ftruncate(descriptor_, size_);
    fail_writing(path_, error.code());
  }
  size_ += std::ssize(piece);
}

void GrowingFile::sync() const {
  if (fsync(descriptor_) != 0) fail_writing(path_, {errno, std::generic_category()});
}

}  // namespace paceline
