#include "data/named/download.h"

#include <algorithm>
#include <system_error>

#include "base/checksum.h"
#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "base/wording.h"
#include "data/cache.h"
#include "data/format.h"
#include "data/gzip.h"
#include "data/named/transfer.h"

namespace paceline {
namespace {

namespace fs = std::filesystem;

FileLock lock_folder(const fs::path& folder) {
  try {
    return lock_file(folder / ".lock", "download into " + folder.string());
  } catch (const std::system_error& error) {
    reject("cannot download into {}: {}; XDG_CACHE_HOME can name another place", folder.string(),
           error.code().message());
  }
}

fs::path member_path(const fs::path& folder, const std::string& member) {
  return folder / fs::path(member).filename();
}

/// Gzipped files are kept unpacked, so that every later run can map them.
fs::path unpacked_path(const fs::path& folder, const RemoteFile& file) {
  return folder / (file.name.ends_with(".gz") ? fs::path(file.name).stem() : fs::path(file.name));
}

bool is_present(const RemoteFile& file, const fs::path& folder) {
  if (file.members.empty()) {
    return is_file(unpacked_path(folder, file)) || is_file(folder / file.name);
  }
  return std::ranges::all_of(file.members, [&](const std::string& member) {
    return is_file(member_path(folder, member));
  });
}

std::string download_checked(const NamedSet& set, const RemoteFile& file) {
  std::string failures;
  for (const std::string& mirror : set.mirrors) {
    const std::string url = mirror + (mirror.ends_with('/') ? "" : "/") + file.name;
    log::data.info("downloading " + url);
    try {
      std::string content = http_get(url, file.max_bytes);
      const std::string md5 = md5_of(content);
      if (md5 != file.md5) fail("its MD5 checksum is {}, not {}", md5, file.md5);
      return content;
    } catch (const RunError& error) {
      failures += fmt::format("  {}: {}\n", url, without_controls(error.what()));
    }
  }
  std::vector<std::string> names;
  names.reserve(set.files.size());
  for (const RemoteFile& needed : set.files) names.push_back(needed.name);
  fail(
      "cannot download {0}:\n{1}To work offline, get {2} on another machine, {3} the folder "
      "DIR/{0} and set PACELINE_DATA=DIR. PACELINE_MIRROR can name another address.",
      set.name, failures, joined(names), file.members.empty() ? "put them in" : "unpack it in");
}

void publish(const RemoteFile& file, std::string_view content, const fs::path& folder) {
  if (!file.members.empty()) {
    unpack_members(content, file.members, [&](const std::string& member, std::string_view bytes) {
      write_atomically(member_path(folder, member), bytes);
    });
  } else if (file.name.ends_with(".gz")) {
    const Content plain =
        gunzip({reinterpret_cast<const uint8_t*>(content.data()), content.size()}, file.name);
    write_atomically(unpacked_path(folder, file), plain.text());
  } else {
    write_atomically(folder / file.name, content);
  }
}

}  // namespace

void download_missing(const NamedSet& set, const fs::path& folder) {
  const auto present = [&](const RemoteFile& file) { return is_present(file, folder); };
  // Before the lock, so that a complete cache may be read-only.
  if (std::ranges::all_of(set.files, present)) return;
  const FileLock lock = lock_folder(folder);
  for (const RemoteFile& file : set.files) {
    if (!present(file)) publish(file, download_checked(set, file), folder);
  }
}

}  // namespace paceline
