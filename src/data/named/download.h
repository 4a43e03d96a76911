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

/// Downloads whichever files of `set` the folder lacks, and unpacks them. Each appears whole and
/// checked, or not at all, and of several processes only one downloads. Throws RunError if no
/// mirror delivers, and InputError if the folder cannot be written.
void download_missing(const NamedSet& set, const std::filesystem::path& folder);

}  // namespace paceline
