#include "data/arrays/array_sets.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/wording.h"
#include "data/arrays/npy.h"
#include "data/arrays/npz.h"
#include "data/arrays/rudra.h"
#include "data/part_names.h"

namespace paceline {
namespace {

namespace fs = std::filesystem;

/// An array that has not been read yet.
struct Entry {
  /// Its file's name, or its key.
  std::string name;
  PartName words;
  std::function<Array()> open;
};

using Entries = std::vector<Entry>;

Entry file_entry(const fs::path& file) {
  const std::string name = file.filename();
  PartName words = parse_part_name(name.substr(0, name.rfind(extension_of(file))));
  return {name, std::move(words),
          [file] { return extension_of(file) == ".npy" ? open_npy(file) : open_rudra(file); }};
}

Entries entries_in(const fs::path& folder) {
  Entries entries;
  for (const fs::path& path : visible_entries(folder)) {
    if (is_array_file(path)) entries.push_back(file_entry(folder / path.filename()));
  }
  return entries;
}

std::string names_of(const Entries& entries) {
  std::vector<std::string> names(entries.size());
  std::ranges::transform(entries, names.begin(), &Entry::name);
  return excerpt(joined(names));
}

const Entry& labels_for(const Entry& samples, const Entries& entries, const fs::path& place) {
  const Entry* found = nullptr;
  for (const Entry& other : entries) {
    const PartName& words = other.words;
    if (words.holds != Holds::kLabels || words.part != samples.words.part ||
        words.rest != samples.words.rest)
      continue;
    if (found != nullptr) {
      reject("{} has both {} and {} as labels for {}", place.string(), found->name, other.name,
             samples.name);
    }
    found = &other;
  }
  if (found != nullptr) return *found;
  throw MissingLabels(
      fmt::format("{} has no labels for {}: it has {}, where a pair such as x_train and y_train, "
                  "or images and labels, is needed",
                  place.empty() ? "." : place.string(), samples.name, names_of(entries)));
}

SplitReader reader_of(const Entry& samples, const Entries& entries, const fs::path& place) {
  return [=](const Request& request) {
    StoredSplit split = samples_of(samples.open(), request);
    if (request.labels != Labels::kSkip)
      add_labels(split, labels_for(samples, entries, place).open(), request.labels);
    return split;
  };
}

/// Samples that name no split are trained on, unless others name that one.
SplitReaders pair_up(const Entries& entries, const fs::path& place) {
  std::map<std::optional<Part>, Entries> by_part;
  for (const Entry& entry : entries) {
    const PartName& words = entry.words;
    if (words.holds ? words.holds == Holds::kSamples : words.part.has_value())
      by_part[words.part].push_back(entry);
  }
  if (by_part.contains(Part::kTrain)) by_part.erase(std::nullopt);
  SplitReaders readers;
  for (auto& [part, samples] : by_part) {
    // Beside x_train, an array such as train_weights is none of the samples.
    const auto says_samples = [](const Entry& entry) { return entry.words.holds.has_value(); };
    if (std::ranges::any_of(samples, says_samples))
      std::erase_if(samples, std::not_fn(says_samples));
    if (samples.size() > 1) {
      reject("{} has several arrays of samples for one split: {}", place.string(),
             names_of(samples));
    }
    readers[part.value_or(Part::kTrain)] = reader_of(samples.front(), entries, place);
  }
  return readers;
}

}  // namespace

bool is_array_file(const fs::path& file) {
  const std::string extension = extension_of(file);
  return extension == ".npy" || extension == ".bin" || extension == ".bin8" ||
         extension == ".bin32";
}

SplitReaders find_array_splits(const fs::path& folder) {
  return pair_up(entries_in(folder), folder);
}

SplitReaders find_labelled_array_splits(const fs::path& folder) {
  const Entries entries = entries_in(folder);
  const auto holds_labels = [](const Entry& entry) { return entry.words.holds == Holds::kLabels; };
  return std::ranges::any_of(entries, holds_labels) ? pair_up(entries, folder) : SplitReaders();
}

SplitReaders find_npz_splits(const fs::path& archive) {
  const std::vector<std::string> keys = npz_keys(archive);
  Entries entries;
  for (const std::string& key : keys) {
    PartName words = parse_part_name(key);
    // What savez(file, x, y) writes. The order of more arrays than that cannot be known.
    if (keys.size() == 2 && key == "arr_1") words = {.holds = Holds::kLabels};
    if (keys.size() == 1 || (keys.size() == 2 && key == "arr_0"))
      words = {.holds = Holds::kSamples};
    entries.push_back({key, words, [archive, key] { return open_npz_array(archive, key); }});
  }
  SplitReaders readers = pair_up(entries, archive);
  if (readers.any()) return readers;
  reject("{} has the keys {}; name its arrays x and y, or x_train, y_train, x_test and y_test",
         archive.string(), names_of(entries));
}

SplitReader array_file_reader(const fs::path& samples) {
  return [samples](const Request& request) {
    const fs::path folder = samples.parent_path();
    const Entries others = request.labels == Labels::kSkip ? Entries() : entries_in(folder);
    Entry entry = file_entry(samples);
    if (entry.words.holds == Holds::kLabels && request.labels != Labels::kSkip) {
      reject("{} is named as labels are; name the file of samples, or the folder",
             samples.string());
    }
    return reader_of(entry, others, folder)(request);
  };
}

}  // namespace paceline
