#include "data/arrays/idx_names.h"

#include <fnmatch.h>

#include <algorithm>
#include <optional>
#include <string>
#include <system_error>
#include <tuple>
#include <utility>
#include <vector>

#include "base/error.h"
#include "data/arrays/idx.h"
#include "data/part_names.h"

namespace paceline {
namespace {

namespace fs = std::filesystem;

/// A file called PREFIXimages-idx3-ubyte or the like.
struct NamedFile {
  fs::path path;
  std::string prefix;
  Holds holds = Holds::kSamples;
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
      return NamedFile{path, name.substr(0, start), images ? Holds::kSamples : Holds::kLabels};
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
  const bool images = file.holds == Holds::kSamples;
  reject(
      "{0} has no {1} beside it: looked for {2}{1}-idx{3}-ubyte and {2}{1}.idx{3}-ubyte, each also "
      "with .gz",
      file.path.string(), images ? "labels" : "images", (folder / file.prefix).string(),
      images ? 1 : 3);
}

bool is_emnist(const fs::path& file) {
  return matches(file.filename(), "emnist[-_.]*");
}

/// The letter or digit of each label, in those of EMNIST's sets that have letters.
std::string_view emnist_alphabet(const fs::path& file) {
  const std::string name = file.filename();
  if (matches(name, "emnist?letters*")) return "?abcdefghijklmnopqrstuvwxyz";
  if (matches(name, "emnist?byclass*")) {
    return "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
  }
  if (matches(name, "emnist?@(balanced|bymerge)*"))
    return "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabdefghnqrt";
  return "";
}

void name_letters(Classes& classes, const fs::path& labels_file) {
  const std::string_view alphabet = emnist_alphabet(labels_file);
  if (alphabet.empty()) return;
  for (std::string& name : classes) {
    const auto label = static_cast<size_t>(std::stoll(name));
    if (label >= alphabet.size() || alphabet[label] == '?') {
      reject("{} has the label {}, but those of this EMNIST set are {} to {}", labels_file.string(),
             name, alphabet[0] == '?' ? 1 : 0, alphabet.size() - 1);
    }
    name = alphabet[label];
  }
}

Array open_images(const fs::path& path) {
  Array images = open_idx(path);
  if (images.has_channels_first()) {
    reject(
        "{} holds {} values, which look as if their channels came first, as PyTorch's do; write it "
        "again as NxHxWxC",
        images.name, images.dimensions());
  }
  // EMNIST stores each image column by column.
  if (is_emnist(path) && images.axes.size() == 3) std::swap(images.axes[1], images.axes[2]);
  return images;
}

StoredSplit read_split(const fs::path& path, const Request& request) {
  StoredSplit split = samples_of(open_images(path), request);
  if (request.labels == Labels::kSkip) return split;
  const std::optional<NamedFile> named = parse_name(path);
  if (!named) {
    reject(
        "cannot tell which file has the labels of {}; name the two NAME-images-idx3-ubyte and "
        "NAME-labels-idx1-ubyte",
        path.string());
  }
  const fs::path labels_file = partner_of(*named);
  add_labels(split, open_idx(labels_file), is_emnist(path) ? Labels::kClasses : request.labels);
  name_letters(split.classes, labels_file);
  return split;
}

/// "emnist-digits" of "emnist-digits-train-", and nothing of "train-".
std::string set_name_of(const NamedFile& file) {
  const size_t end = file.prefix.find_last_of("-._", file.prefix.size() - 2);
  return end == std::string::npos ? "" : file.prefix.substr(0, end);
}

[[noreturn]] void reject_mixed_sets(const NamedFile& one, const NamedFile& other) {
  reject("{} and {} are of different data sets; name one by the start of its files, such as {}",
         one.path.string(), other.path.string(),
         (one.path.parent_path() / std::max(set_name_of(one), set_name_of(other))).string());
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

SplitReader reader_of(const NamedFile* found) {
  if (found == nullptr) return {};
  // Labels alone still make a split, so that the lack of its images is reported.
  return [file = *found](const Request& request) {
    return read_split(file.holds == Holds::kSamples ? file.path : partner_of(file), request);
  };
}

SplitReaders find_among(const std::vector<NamedFile>& files) {
  const NamedFile* train = find_split(files, "?(*[-._])train[-._]");
  const NamedFile* test = find_split(files, "?(*[-._])@(t10k|test)[-._]");
  if (train != nullptr && test != nullptr && set_name_of(*train) != set_name_of(*test)) {
    reject_mixed_sets(*train, *test);
  }
  return {.train = reader_of(train), .test = reader_of(test), .independent = true};
}

}  // namespace

SplitReaders find_idx_splits(const fs::path& folder) {
  return find_among(named_files(folder));
}

SplitReaders find_idx_set(const fs::path& prefix) {
  std::vector<NamedFile> files = named_files(prefix.parent_path());
  std::erase_if(files,
                [&](const NamedFile& file) { return set_name_of(file) != prefix.filename(); });
  return find_among(files);
}

SplitReader idx_file_reader(const fs::path& samples) {
  return [samples](const Request& request) { return read_split(samples, request); };
}

}  // namespace paceline
