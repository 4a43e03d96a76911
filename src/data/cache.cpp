#include "data/cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <optional>
#include <system_error>

#include "base/checksum.h"
#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "data/format.h"

namespace paceline {
namespace {

namespace fs = std::filesystem;

/// Goes up whenever the same files would give other samples.
constexpr int kDecodingVersion = 1;

constexpr std::chrono::days kKeptUnused{30};

/// Ends an entry. It tells of damage and of another state alike, so no write needs to be synced.
std::string seal_of(const CacheKey& key, std::span<const uint8_t> bytes) {
  return md5_of(
      fmt::format("{} {} {}", kDecodingVersion, Checksum().add(bytes).text(), key.state()));
}

size_t seal_size() {
  return md5_of("").size();
}

std::optional<Content> find_entry(const fs::path& entry, const CacheKey& key, size_t size) {
  if (!is_file(entry)) return std::nullopt;
  const auto file = std::make_shared<MappedFile>(entry);
  if (file->bytes().size() != size + seal_size()) return std::nullopt;
  const std::span<const uint8_t> bytes = file->bytes().first(size);
  if (file->text().substr(size) != seal_of(key, bytes)) return std::nullopt;
  utimensat(AT_FDCWD, entry.c_str(), nullptr, 0);
  return Content{bytes, file};
}

/// Whoever has an entry mapped keeps it until then.
void remove_unused(const fs::path& folder) {
  const auto oldest = fs::file_time_type::clock::now() - kKeptUnused;
  for (const fs::directory_entry& entry : visible_entries(folder)) {
    std::error_code gone;
    if (entry.last_write_time(gone) < oldest) fs::remove(entry, gone);
  }
}

Content write_entry(const fs::path& entry, const CacheKey& key, size_t size, const Fill& fill) {
  remove_partial_writes(entry.parent_path(), entry.filename().native());
  fs::remove(entry);
  const fs::path partial = partial_name(entry);
  try {
    const std::shared_ptr<uint8_t> mapping = create_mapped(partial, size + seal_size());
    const std::span<uint8_t> bytes(mapping.get(), size);
    fill(bytes);
    std::ranges::copy(seal_of(key, bytes), mapping.get() + size);
    fs::rename(partial, entry);
    return {bytes, mapping};
  } catch (...) {
    fs::remove(partial);
    throw;
  }
}

Content find_or_write(const CacheKey& key, size_t size, const std::string& what, const Fill& fill) {
  const fs::path entry = user_cache() / "decoded" / md5_of(key.source);
  // Before the lock, so that a complete cache may be read-only.
  if (std::optional<Content> found = find_entry(entry, key, size)) return *found;
  remove_unused(entry.parent_path());
  const FileLock lock = lock_file(entry.string() + ".lock", "decode " + what);
  if (std::optional<Content> found = find_entry(entry, key, size)) return *found;
  log::data.debug(fmt::format("decoding {} into {}", what, entry.string()));
  return write_entry(entry, key, size, fill);
}

}  // namespace

fs::path user_cache() {
  // The XDG specification says to ignore a relative path.
  const fs::path cache = environment("XDG_CACHE_HOME");
  if (cache.is_absolute()) return cache / "paceline";
  const fs::path home = environment("HOME");
  if (home.empty()) reject("there is no cache to write into; set HOME or XDG_CACHE_HOME");
  return home / ".cache/paceline";
}

FileLock lock_file(const fs::path& file, std::string_view activity) {
  fs::create_directories(file.parent_path());
  FileLock lock(std::fopen(file.c_str(), "ae"), std::fclose);
  if (!lock) throw std::system_error(errno, std::generic_category());
  // Where a file system has no locks the work may be done twice, but each file is still whole.
  if (flock(fileno(lock.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    log::data.info(fmt::format("waiting for another process to {}", activity));
    flock(fileno(lock.get()), LOCK_EX);
  }
  return lock;
}

bool is_too_large_to_hold(size_t size) {
  constexpr double kMostHeld = 1 << 30;
  return static_cast<double>(size) > std::min(kMostHeld, usable_memory() / 8);
}

Content fill_in_cache(const CacheKey& key, size_t size, const std::string& what, const Fill& fill) {
  bool filling = false;
  try {
    return find_or_write(key, size, what, [&](std::span<uint8_t> bytes) {
      filling = true;
      fill(bytes);
      filling = false;
    });
  } catch (const std::runtime_error& error) {
    if (filling) throw;
    log::data.warn(fmt::format("{} is held in memory, since the cache cannot be used: {}", what,
                               error.what()));
  }
  return fill_in_memory(size, what, fill);
}

Content fill_from_file(const fs::path& file, const std::string& how, size_t size,
                       const std::string& what, const Fill& fill) {
  if (!is_too_large_to_hold(size)) return fill_in_memory(size, what, fill);
  const std::string stamp = stamp_of(file.c_str());
  return fill_in_cache(
      {fs::absolute(file).string() + " " + how, [&] { return std::string(stamp); }}, size, what,
      fill);
}

}  // namespace paceline
