#include "data/format.h"

#include <algorithm>
#include <string>
#include <system_error>

#include "base/error.h"
#include "base/unicode.h"

namespace paceline {
namespace {

namespace fs = std::filesystem;

bool is_hidden(std::string_view name) {
  // Office keeps "~$NAME" beside a file that is open.
  return name.starts_with('.') || name.starts_with("~$") || name == "__MACOSX" ||
         name == "Thumbs.db" || name == "desktop.ini" || name == "@eaDir" || name == "lost+found";
}

}  // namespace

std::optional<Shape> Request::image_in_rows(int64_t values) const {
  const std::optional<Shape> wanted = shape();
  if (!wanted || wanted->flat || wanted->size() != values) return std::nullopt;
  // The order of several channels in a row is known only if training read such rows too.
  return wanted->channels == 1 || !form || form->from_rows ? wanted : std::nullopt;
}

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

bool is_folder_entry(const fs::directory_entry& entry) {
  std::error_code dangling;
  return entry.is_directory(dangling);
}

bool any_visible_entry(const fs::path& folder,
                       const std::function<bool(const fs::directory_entry&)>& holds) {
  const fs::path place = folder.empty() ? "." : folder;
  if (!is_folder(place)) return false;
  try {
    return std::ranges::any_of(
        fs::directory_iterator(place), [&](const fs::directory_entry& entry) {
          const std::string_view path = entry.path().native();
          return !is_hidden(path.substr(path.rfind('/') + 1)) && holds(entry);
        });
  } catch (const fs::filesystem_error& error) {
    reject("cannot read {}: {}", error.path1().string(), error.code().message());
  }
}

std::vector<fs::directory_entry> visible_entries(const fs::path& folder) {
  std::vector<fs::directory_entry> entries;
  any_visible_entry(folder, [&](const fs::directory_entry& entry) {
    entries.push_back(entry);
    return false;
  });
  std::ranges::sort(entries, {}, [](const fs::directory_entry& entry) -> const std::string& {
    return entry.path().native();
  });
  return entries;
}

std::string extension_of(const fs::path& file) {
  const std::string last = lower_case(file.extension().native());
  return last == ".gz" ? lower_case(file.stem().extension().native()) : last;
}

}  // namespace paceline
