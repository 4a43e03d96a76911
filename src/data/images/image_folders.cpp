#include "data/images/image_folders.h"

#include <algorithm>

#include "base/error.h"
#include "base/log.h"
#include "base/tasks.h"
#include "base/text.h"
#include "base/wording.h"
#include "data/images/image_files.h"
#include "data/labels.h"

namespace paceline {
namespace {

namespace fs = std::filesystem;

/// The files of a folder.
struct Listing {
  /// With those of the folders in it, in bytewise order.
  static Listing of_tree(const fs::path& folder, const std::vector<fs::path>& above = {}) {
    Listing listing;
    listing.add_tree(folder, above);
    std::ranges::sort(listing.images);
    std::ranges::sort(listing.others);
    return listing;
  }

  std::vector<std::string> images;
  std::vector<std::string> others;

  void add_file(const fs::path& file) { (is_image_file(file) ? images : others).push_back(file); }

  /// `above` has the folders that lead to it.
  void add_tree(const fs::path& folder, std::vector<fs::path> above) {
    above.push_back(fs::canonical(folder));
    if (std::ranges::count(above, above.back()) > 1) {
      reject("{} is a link to a folder that it lies in", folder.string());
    }
    visit_entries(
        folder, [&](const fs::path& inner) { add_tree(inner, above); },
        [&](const fs::path& file) { add_file(file); });
  }
};

void warn_of_unread(const std::vector<std::string>& files, std::string_view reason) {
  if (files.empty()) return;
  log::data.warn(fmt::format("files that {} are left out, {} in all: {}", reason,
                             grouped(std::ssize(files)), first_few(files)));
}

StoredSplit read_unlabelled(const fs::path& folder, const Request& request) {
  Listing listing = Listing::of_tree(folder);
  if (listing.images.empty()) reject("{} has no PNG or JPEG files", folder.string());
  warn_of_unread(listing.others, "are not named .png or .jpg");
  return {read_images(std::move(listing.images), folder, request)};
}

/// The images of all the classes' folders.
std::vector<std::string> list_classes(const fs::path& folder, const Request& request) {
  std::vector<fs::path> classes;
  Listing loose;
  for (const fs::directory_entry& entry : visible_entries(folder)) {
    is_folder_entry(entry) ? classes.push_back(entry) : loose.add_file(entry);
  }
  std::vector<Listing> listings(classes.size());
  run_tasks(std::ssize(classes), request.threads, [&](int64_t index) {
    listings[index] = Listing::of_tree(classes[index], {fs::canonical(folder)});
  });
  Listing all;
  for (size_t index = 0; index < classes.size(); ++index) {
    std::ranges::move(listings[index].images, std::back_inserter(all.images));
    std::ranges::move(listings[index].others, std::back_inserter(all.others));
    if (listings[index].images.empty() && !request.form) {
      log::data.warn(classes[index].string() + " has no images, so it is no class");
    }
  }
  if (all.images.empty()) {
    throw MissingLabels(
        fmt::format("{} has no folder of PNG or JPEG files for each class; labels in file names or "
                    "in a table are not read",
                    folder.string()));
  }
  warn_of_unread(loose.images, "lie in no class's folder");
  warn_of_unread(all.others, "are not named .png or .jpg");
  return std::move(all.images);
}

}  // namespace

void visit_entries(const fs::path& folder, const Visit& on_folder, const Visit& on_file) {
  any_visible_entry(folder, [&](const fs::directory_entry& entry) {
    (is_folder_entry(entry) ? on_folder : on_file)(entry.path());
    return false;
  });
}

SplitReader image_folder_reader(const fs::path& folder) {
  return [folder](const Request& request) {
    if (request.labels == Labels::kSkip) return read_unlabelled(folder, request);
    StoredSplit split{read_images(list_classes(folder, request), folder, request)};
    const size_t start = (folder / "").native().size();
    std::vector<std::string> names;
    names.reserve(split.samples.files.size());
    for (const std::string& file : split.samples.files)
      names.push_back(file.substr(start, file.find('/', start) - start));
    set_named_labels(split, names);
    return split;
  };
}

Shape typical_shape_in(const fs::path& folder) {
  return typical_shape(Listing::of_tree(folder).images);
}

SplitReader image_file_reader(const fs::path& file) {
  return [file](const Request& request) -> StoredSplit {
    if (request.labels == Labels::kSkip) return {read_images({file}, file, request)};
    throw MissingLabels(file.string() +
                        " is one image; name a folder that has a folder for each class");
  };
}

}  // namespace paceline
