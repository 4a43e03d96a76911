#include "data/arrays/npz.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <memory>
#include <optional>

#include "base/error.h"
#include "base/files.h"
#include "base/wording.h"
#include "data/arrays/npy.h"
#include "data/cache.h"
#include "data/gzip.h"

namespace paceline {
namespace {

class Archive {
 public:
  explicit Archive(const std::filesystem::path& path) : name_(path.string()), file_(path) {
    // By its central directory, since NumPy's own headers leave the sizes open.
    archive_read_support_format_zip_seekable(reader_.get());
    if (archive_read_open_memory(reader_.get(), file_.bytes().data(), size()) != ARCHIVE_OK) {
      reject("{} is truncated, or not a NumPy archive", name_);
    }
  }

  size_t size() const { return file_.bytes().size(); }

  /// Moves on to the next array.
  std::optional<std::string> next_key() {
    constexpr std::string_view kExtension = ".npy";
    archive_entry* entry = nullptr;
    for (int status = 0;
         (status = archive_read_next_header(reader_.get(), &entry)) != ARCHIVE_EOF;) {
      if (status < ARCHIVE_WARN) reject_damaged();
      const char* stored_name = archive_entry_pathname(entry);
      const std::string name = stored_name != nullptr ? stored_name : "";
      if (name.ends_with(kExtension)) return name.substr(0, name.size() - kExtension.size());
    }
    return std::nullopt;
  }

  /// Fills `bytes` from that array's file, unless it ends first, and returns how many it filled.
  /// Its checksum is tested when its end is reached.
  size_t read(std::span<uint8_t> bytes) {
    size_t done = 0;
    while (done < bytes.size()) {
      const la_ssize_t added = archive_read_data(reader_.get(), &bytes[done], bytes.size() - done);
      if (added < 0) reject_damaged();
      if (added == 0) break;
      done += added;
    }
    return done;
  }

 private:
  [[noreturn]] void reject_damaged() const {
    const char* reason = archive_error_string(reader_.get());
    reject("{} is damaged: {}", name_,
           excerpt(reason != nullptr ? reason : "it cannot be unpacked"));
  }

  std::string name_;
  MappedFile file_;
  std::unique_ptr<archive, decltype(&archive_read_free)> reader_{archive_read_new(),
                                                                 archive_read_free};
};

[[noreturn]] void reject_length(const Array& array) {
  reject("{} is damaged: it does not hold the {} values that its header says", array.name,
         array.dimensions());
}

}  // namespace

std::vector<std::string> npz_keys(const std::filesystem::path& path) {
  Archive archive(path);
  std::vector<std::string> keys;
  while (const std::optional<std::string> key = archive.next_key()) keys.push_back(*key);
  return keys;
}

Array open_npz_array(const std::filesystem::path& path, const std::string& key) {
  Array array{.name = fmt::format("{}[{}]", path.string(), excerpt(key)), .file = path};
  Archive archive(path);
  for (std::optional<std::string> found; found != key;) {
    found = archive.next_key();
    if (!found) reject("{} has gone", array.name);
  }
  std::vector<uint8_t> start(kMaxNpyHeaderBytes);
  start.resize(archive.read(start));
  const NpyHeader header = read_npy_header(Content{start}.text(), array);
  const std::span<const uint8_t> first = std::span(start).subspan(header.header_bytes);
  const auto size = static_cast<size_t>(header.value_bytes);
  if (first.size() > size || size > archive.size() * kMaxDeflateRatio) reject_length(array);

  const Fill unpack = [&](std::span<uint8_t> bytes) {
    std::ranges::copy(first, bytes.begin());
    const size_t filled = first.size() + archive.read(bytes.subspan(first.size()));
    uint8_t surplus = 0;
    if (filled < size || archive.read({&surplus, 1}) > 0) reject_length(array);
  };
  array.content = fill_from_file(path, key, size, array.name, unpack);
  return array;
}

}  // namespace paceline
