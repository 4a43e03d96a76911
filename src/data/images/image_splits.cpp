#include "data/images/image_splits.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/wording.h"
#include "data/images/image_files.h"
#include "data/images/image_folders.h"
#include "data/part_names.h"

namespace paceline {
namespace {

namespace fs = std::filesystem;

/// Whether one lies in it, or up to `depth` folders below.
bool has_image(const fs::path& folder, int depth) {
  return any_visible_entry(folder, [&](const fs::directory_entry& entry) {
    return is_folder_entry(entry) ? depth > 0 && has_image(entry, depth - 1) : is_image_file(entry);
  });
}

/// What is in a folder, as far as images go.
struct Inside {
  explicit Inside(const fs::path& folder) {
    const auto add_folder = [&](const fs::path& inner) {
      if (holds_images(inner)) folders.push_back(inner);
    };
    visit_entries(folder, add_folder,
                  [&](const fs::path& file) { has_loose_images |= is_image_file(file); });
    std::ranges::sort(folders);
  }

  bool is_one_folder() const { return folders.size() == 1 && !has_loose_images; }

  /// Those that hold images.
  std::vector<fs::path> folders;
  bool has_loose_images = false;
};

bool has_class_folders(const fs::path& folder) {
  return !Inside(folder).folders.empty();
}

/// Unpacking often gives NAME/NAME.
fs::path unwrapped(const fs::path& split) {
  const fs::path inner = split / split.filename();
  return is_folder(inner) && Inside(split).is_one_folder() && has_class_folders(inner) ? inner
                                                                                       : split;
}

/// Which of a folder's folders are splits.
class Sorting {
 public:
  explicit Sorting(const Inside& inside) : has_loose_images_(inside.has_loose_images) {
    for (const fs::path& folder : inside.folders) {
      const PartName name = parse_part_name(folder.filename().native());
      const bool plain = name.rest.find_first_not_of("0123456789") == std::string::npos;
      // "test_tube" is a class, unless it has classes of its own.
      if (name.part && (plain || has_class_folders(folder))) {
        (plain ? splits : wordy_)[*name.part].push_back(folder);
      } else {
        others.push_back(folder);
      }
    }
    // "test" wins over "test-multiple_fruits".
    splits.merge(wordy_);
    for (const auto& [part, folders] : wordy_)
      others.insert(others.end(), folders.begin(), folders.end());
  }

  bool has_labelled(Part part) const {
    return splits.contains(part) && has_class_folders(splits.at(part).front());
  }

  /// "train" is also a class, beside "car" and "ship", but as such holds no folders of classes.
  bool are_splits() const {
    if (has_labelled(Part::kTrain) || has_labelled(Part::kValidation) || has_labelled(Part::kTest))
      return true;
    return others.empty() && !has_loose_images_ && !splits.empty();
  }

  SplitReaders readers(const fs::path& folder) const {
    SplitReaders readers;
    for (const auto& [part, folders] : splits) {
      if (folders.size() > 1) reject("{} are named as the same split; keep one", joined(folders));
      const fs::path split = unwrapped(folders.front());
      readers[part] = image_folder_reader(split);
      if (part == Part::kTrain) readers.typical_shape = [split] { return typical_shape_in(split); };
    }
    for (const std::string& other : others)
      readers.warnings.push_back(other + " is not the train, val or test folder, and is left out");
    if (has_loose_images_)
      readers.warnings.push_back(fmt::format(
          "the images in {} itself are in no split, and are left out", folder.string()));
    return readers;
  }

  std::map<Part, std::vector<std::string>> splits;
  std::vector<std::string> others;

 private:
  /// Those that have other words in their names too.
  std::map<Part, std::vector<std::string>> wordy_;
  bool has_loose_images_;
};

}  // namespace

bool holds_images(const fs::path& folder) {
  constexpr int kSearchedDepth = 5;
  return has_image(folder, kSearchedDepth);
}

SplitReaders find_image_splits(const fs::path& folder) {
  if (!holds_images(folder)) return {};
  const Inside inside(folder);
  const Sorting sorting(inside);
  if (sorting.are_splits()) return sorting.readers(folder);
  // What an archive was unpacked into has one folder, with several in that.
  if (inside.is_one_folder() && Inside(inside.folders.front()).folders.size() > 1 &&
      !fs::is_symlink(inside.folders.front())) {
    return find_image_splits(inside.folders.front());
  }
  return {.train = image_folder_reader(folder), .whole = true, .typical_shape = [folder] {
            return typical_shape_in(folder);
          }};
}

SplitReaders find_labelled_image_splits(const fs::path& folder) {
  const Sorting sorting{Inside(folder)};
  return sorting.has_labelled(Part::kTrain) ? sorting.readers(folder) : SplitReaders();
}

}  // namespace paceline
