#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace paceline {

/// One file that every mirror of a data set serves.
struct RemoteFile {
  std::string name;
  std::string md5;
  /// A download is cut off beyond this size.
  int64_t max_bytes = 0;
  /// If it is an archive, the members to take from it. They lose their folders.
  std::vector<std::string> members;
};

/// A data set that is known by name.
struct NamedSet {
  std::string name;
  /// Addresses of folders, tried in turn.
  std::vector<std::string> mirrors;
  std::vector<RemoteFile> files;
};

const std::vector<NamedSet>& catalogue();

/// Null if no data set has this name.
const NamedSet* find_named_set(const std::string& name);

/// The folder that holds `set`: $PACELINE_DATA/NAME, NAME under `packages` or NAME in the user's
/// cache. If none does, it is first downloaded into the cache, from $PACELINE_MIRROR where that is
/// set. Throws RunError, which says how to supply the files by hand, if no mirror delivers.
std::filesystem::path locate(const NamedSet& set,
                             const std::filesystem::path& packages = "/usr/share/datasets");

/// The same by name. Throws InputError, which lists the names, for an unknown one.
std::filesystem::path fetch_named_set(const std::string& name);

}  // namespace paceline
