#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>

#include "data/content.h"

namespace paceline {

/// $XDG_CACHE_HOME/paceline, by default under ~/.cache. Throws InputError if neither is set.
std::filesystem::path user_cache();

/// Released when closed, also by the death of its process.
using FileLock = std::unique_ptr<FILE, int (*)(FILE*)>;

/// Creates `file` and the folders above it, and locks it. If it must wait, it says that another
/// process is doing `activity`. Throws std::system_error.
FileLock lock_file(const std::filesystem::path& file, std::string_view activity);

struct CacheKey {
  /// What the bytes are made from, and how. The cache has one entry for each.
  std::string source;
  /// Such as the stamps of its files. An entry of another state is replaced. It is asked for only
  /// to check an entry, and after one has been filled.
  std::function<std::string()> state;
};

/// Whether so many bytes are better mapped from the cache than held in memory.
bool is_too_large_to_hold(size_t size);

/// Maps what an earlier call with this key has written, or has `fill` write it first. If the cache
/// cannot be written to, the bytes are held in memory, with a warning that names `what`.
Content fill_in_cache(const CacheKey& key, size_t size, const std::string& what, const Fill& fill);

/// For bytes that come from one file, in the way that `how` tells from others: in memory, or in the
/// cache if they are too large.
Content fill_from_file(const std::filesystem::path& file, const std::string& how, size_t size,
                       const std::string& what, const Fill& fill);

}  // namespace paceline
