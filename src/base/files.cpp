#include "base/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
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
  Descriptor(const char* path, int flags, mode_t mode = 0666)
      : number_(checked(open(path, flags | O_CLOEXEC, mode))) {}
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

void write_whole(const std::filesystem::path& path, std::string_view content, Survives survives) {
  const Descriptor file(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC);
  write_at(file.number(), 0, content);
  if (survives == Survives::kMachine) checked(fsync(file.number()));
}

/// Makes a rename durable. Where a folder cannot be opened or synced, the file is still whole.
void sync_folder(const std::filesystem::path& path) {
  const int folder = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (folder < 0) return;
  fsync(folder);
  close(folder);
}

/// Calls `use(descriptor, status)` if `path` is a readable regular file.
template <class Use>
void with_regular_file(const char* path, const Use& use) {
  try {
    // Without O_NONBLOCK, opening a named pipe would wait for a writer.
    const Descriptor file(path, O_RDONLY | O_NONBLOCK);
    struct stat status{};
    checked(fstat(file.number(), &status));
    if (S_ISDIR(status.st_mode)) reject("{} is a folder, where a file is needed", path);
    if (!S_ISREG(status.st_mode)) reject("{} is not a regular file", path);
    use(file.number(), status);
  } catch (const std::system_error& error) {
    reject("cannot read {}: {}", path, error.code().message());
  }
}

std::string stamp_in(const struct stat& status) {
  // The time of the last change, which unlike that of modification cannot be set back.
  return fmt::format("{} {} {}.{}", status.st_ino, status.st_size, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

void* map_file(int descriptor, size_t size, int access, int sharing) {
  void* start = mmap(nullptr, size, access, sharing, descriptor, 0);
  if (start == MAP_FAILED) throw std::system_error(errno, std::generic_category());
  return start;
}

}  // namespace

MappedFile::MappedFile(const std::filesystem::path& path) {
  with_regular_file(path.c_str(), [&](int descriptor, const struct stat& status) {
    if (status.st_size > 0) start_ = map_file(descriptor, status.st_size, PROT_READ, MAP_PRIVATE);
    size_ = status.st_size;
  });
}

MappedFile::~MappedFile() {
  if (start_ != nullptr) munmap(start_, size_);
}

std::string stamp_of(const char* path) {
  struct stat status{};
  return stat(path, &status) == 0 ? stamp_in(status) : "absent";
}

std::string read_file(const char* path, size_t most, std::string& stamp) {
  std::string content;
  with_regular_file(path, [&](int descriptor, const struct stat& status) {
    stamp = stamp_in(status);
    content.resize(std::min<size_t>(status.st_size, most));
    for (size_t done = 0; done < content.size();) {
      const ssize_t added = checked(read(descriptor, &content[done], content.size() - done));
      if (added == 0) content.resize(done);
      done += added;
    }
  });
  return content;
}

std::filesystem::path partial_name(const std::filesystem::path& path) {
  return fmt::format("{}.{}{}", path.string(), gettid(), kPartialSuffix);
}

void write_atomically(const std::filesystem::path& path, std::string_view content,
                      Survives survives) {
  const std::filesystem::path temporary = partial_name(path);
  try {
    write_whole(temporary, content, survives);
    std::filesystem::rename(temporary, path);
  } catch (const std::system_error& error) {
    unlink(temporary.c_str());
    fail_writing(path, error.code());
  }
  if (survives == Survives::kMachine) sync_folder(std::filesystem::absolute(path).parent_path());
}

void remove_partial_writes(const std::filesystem::path& folder, std::string_view name_start) {
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(name_start) && name.ends_with(kPartialSuffix))
      unlink(entry.path().c_str());
  }
}

std::shared_ptr<uint8_t> create_mapped(const std::filesystem::path& path, size_t size) {
  try {
    const Descriptor file(path.c_str(), O_RDWR | O_CREAT | O_EXCL, 0600);
    // A full disk would otherwise show as a bus error.
    if (const int error = posix_fallocate(file.number(), 0, static_cast<off_t>(size)); error != 0) {
      throw std::system_error(error, std::generic_category());
    }
    return {
        static_cast<uint8_t*>(map_file(file.number(), size, PROT_READ | PROT_WRITE, MAP_SHARED)),
        [size](uint8_t* start) { munmap(start, size); }};
  } catch (const std::system_error& error) {
    fail_writing(path, error.code());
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
