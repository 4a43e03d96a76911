#include "data/idx_names.h"

#include <fnmatch.h>

#include <algorithm>
#include <optional>
#include <string>
#include <system_error>
#include <tuple>
#include <utility>
#include <vector>

#include "base/error.h"
#include "data/idx.h"

namespace paceline {
namespace {

namespace fs = std::filesystem;

enum class Holds { kImages, kLabels };

/// A file called PREFIXimages-idx3-ubyte or the like.
struct NamedFile {
  fs::path path;
  std::string prefix;
  Holds holds = Holds::kImages;
};

bool matches(const std::string& text, const char* pattern) {
  return fnmatch(pattern, text.c_str(), FNM_EXTMATCH | FNM_CASEFOLD | FNM_PERIOD) == 0;
}

std::optional<NamedFile> parse_name(const fs::path& path) {
  constexpr size_t kWordLength = 6;
  const std::string name = path.filename();
  if (name.starts_with('.')) return std::nullopt;  // macOS leaves "._NAME" beside each file.
  for (size_t start = 0; start + kWordLength <= name.size(); ++start) {
    if (matches(name.substr(start),
                "@(images|labels)?([-._]idx?([0-9])?([-_]+([a-z0-9])))?(.gz)")) {
      const bool images = matches(name.substr(start, kWordLength), "images");
      return NamedFile{path, name.substr(0, start), images ? Holds::kImages : Holds::kLabels};
    }
  }
  return std::nullopt;
}

std::vector<NamedFile> named_entries(const fs::path& folder) {
  std::vector<NamedFile> found;
  std::error_code unreadable;
  for (const fs::path& path : fs::directory_iterator(folder.empty() ? "." : folder, unreadable)) {
    if (auto named = parse_name(folder / path.filename())) found.push_back(std::move(*named));
  }
  return found;
}

/// Some tools unpack each file into a folder that is named like it.
bool wraps_file(const fs::path& folder) {
  return matches(folder.filename(), "*@(images|labels)[-._]idx*") && is_folder(folder);
}

/// Unpacked files come first, since they can be mapped.
std::vector<NamedFile> named_files(const fs::path& folder) {
  std::vector<NamedFile> files;
  for (const NamedFile& entry : named_entries(folder)) {
    if (wraps_file(entry.path)) {
      for (const NamedFile& inner : named_entries(entry.path)) files.push_back(inner);
    } else if (!is_folder(entry.path)) {
      files.push_back(entry);
    }
  }
  std::ranges::sort(files, {}, [](const NamedFile& file) {
    return std::tuple(file.path.extension() == ".gz", file.path);
  });
  return files;
}

/// The images for a file of labels, or the reverse.
fs::path partner_of(const NamedFile& file) {
  fs::path folder = file.path.parent_path();
  if (wraps_file(folder)) folder = folder.parent_path();
  for (const NamedFile& other : named_files(folder)) {
    if (other.prefix == file.prefix && other.holds != file.holds) return other.path;
  }
  const bool images = file.holds == Holds::kImages;
  reject(
      "{0} has no {1} beside it: looked for {2}{1}-idx{3}-ubyte and {2}{1}.idx{3}-ubyte, "
      "each also with .gz",
      file.path.string(), images ? "labels" : "images", (folder / file.prefix).string(),
      images ? 1 : 3);
}

StoredSplit read_split(const fs::path& path, Labels wanted) {
  Dataset samples = read_idx_samples(path);
  if (wanted == Labels::kSkip) return {std::move(samples)};
  const std::optional<NamedFile> named = parse_name(path);
  if (!named) {
    reject(
        "cannot tell which file has the labels of {}; name the two NAME-images-idx3-ubyte and "
        "NAME-labels-idx1-ubyte",
        path.string());
  }
  const fs::path labels_path = partner_of(*named);
  const std::vector<int64_t> labels = read_idx_labels(labels_path);
  if (std::ssize(labels) != samples.size) {
    reject("{} has {} samples, but {} has {} labels; are they of different splits?", path.string(),
           samples.size, labels_path.string(), labels.size());
  }
  return with_numeric_labels(std::move(samples), labels);
}

[[noreturn]] void reject_mixed_sets(const NamedFile& one, const NamedFile& other) {
  reject("{} and {} are of different data sets; give each set a folder of its own",
         one.path.string(), other.path.string());
}

const NamedFile* find_split(const std::vector<NamedFile>& files, const char* prefix_pattern) {
  const NamedFile* chosen = nullptr;
  for (const NamedFile& file : files) {
    if (!matches(file.prefix, prefix_pattern)) continue;
    if (chosen != nullptr && chosen->prefix != file.prefix) reject_mixed_sets(*chosen, file);
    if (chosen == nullptr || file.holds < chosen->holds) chosen = &file;
  }
  return chosen;
}

/// "emnist-digits" of "emnist-digits-train-", and nothing of "train-".
std::string set_name_of(const NamedFile& file) {
  const size_t end = file.prefix.find_last_of("-._", file.prefix.size() - 2);
  return end == std::string::npos ? "" : file.prefix.substr(0, end);
}

SplitReader reader_of(const NamedFile* found) {
  if (found == nullptr) return {};
  // Labels alone still make a split, so that the lack of its images is reported.
  return [file = *found](Labels wanted) {
    return read_split(file.holds == Holds::kImages ? file.path : partner_of(file), wanted);
  };
}

}  // namespace

SplitReaders find_idx_splits(const fs::path& folder) {
  const std::vector<NamedFile> files = named_files(folder);
  const NamedFile* train = find_split(files, "?(*[-._])train[-._]");
  const NamedFile* test = find_split(files, "?(*[-._])@(t10k|test)[-._]");
  if (train != nullptr && test != nullptr && set_name_of(*train) != set_name_of(*test)) {
    reject_mixed_sets(*train, *test);
  }
  return {reader_of(train), reader_of(test)};
}

SplitReader idx_file_reader(const fs::path& samples) {
  return [samples](Labels wanted) { return read_split(samples, wanted); };
}

}  // namespace paceline
