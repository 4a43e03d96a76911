#include "data/layout.h"

#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/files.h"
#include "base/wording.h"
#include "data/arrays/array_sets.h"
#include "data/arrays/cifar.h"
#include "data/arrays/idx_names.h"
#include "data/arrays/rudra.h"
#include "data/images/image_files.h"
#include "data/images/image_folders.h"
#include "data/images/image_splits.h"
#include "data/part_names.h"
#include "data/tables/table.h"

namespace paceline {
namespace {

namespace fs = std::filesystem;

/// Where torchvision and CIFAR-10's archive put the files.
constexpr std::array kInnerFolders{"raw",        "MNIST/raw",  "FashionMNIST/raw",
                                   "EMNIST/raw", "QMNIST/raw", "cifar-10-batches-bin"};

void reject_unreadable_kind(const fs::path& file) {
  reject_pickled_cifar(file);
  const auto is_one_of = [extension =
                              extension_of(file)](std::initializer_list<std::string_view> known) {
    return std::ranges::contains(known, extension);
  };
  if (is_one_of({".zip", ".tar", ".tgz"}) || file.stem().extension() == ".tar") {
    reject("{} is an archive; unpack it, and name the folder", file.string());
  }
  if (is_one_of({".xlsx", ".xls", ".ods", ".numbers", ".parquet"})) {
    reject("{} cannot be read; save the table as CSV", file.string());
  }
  if (is_one_of({".gif", ".bmp", ".tif", ".tiff", ".webp", ".heic", ".avif"})) {
    reject("{} cannot be read; save the image as PNG or JPEG", file.string());
  }
}

SplitReader samples_reader(const fs::path& file) {
  if (is_image_file(file)) return image_file_reader(file);
  if (!is_array_file(file)) return idx_file_reader(file);
  if (extension_of(file) != ".bin" || is_rudra_matrix(file)) return array_file_reader(file);
  // A CIFAR-10 batch has no header to be recognised by.
  return file.stem().string().find("idx") == std::string::npos ? cifar_file_reader(file)
                                                               : idx_file_reader(file);
}

SplitReaders find_in_file(const fs::path& file) {
  reject_unreadable_kind(file);
  if (extension_of(file) == ".npz") return find_npz_splits(file);
  // An IDX file may have any name, and starts as no text does.
  if (!is_table_file(file) || MappedFile(file).text().starts_with(std::string_view("\0\0", 2)))
    return {.train = samples_reader(file)};
  return {.train = [file](const Request& request) { return read_table(file, request); },
          .table = file};
}

/// The files of a folder that have samples and labels in one. In a folder, other endings of tables
/// are mostly notes.
std::vector<fs::path> whole_files(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const fs::path& path : visible_entries(folder)) {
    const std::string extension = extension_of(path);
    if (extension == ".csv" || extension == ".tsv" || extension == ".npz") files.push_back(path);
  }
  return files;
}

std::map<Part, fs::path> files_by_part(const fs::path& folder) {
  std::map<Part, fs::path> files;
  for (const fs::path& file : whole_files(folder)) {
    const std::optional<Part> part = parse_part_name(file.filename().native()).part;
    if (part && !files.try_emplace(*part, file).second) {
      reject("{} and {} are named as the same split; name one file, with its labels in it",
             files[*part].string(), file.string());
    }
  }
  return files;
}

/// Such as train.csv and test.csv.
SplitReaders find_named_files(const fs::path& folder) {
  const std::map<Part, fs::path> files = files_by_part(folder);
  // An archive that is named train may have the other splits in it.
  SplitReaders readers =
      files.contains(Part::kTrain) ? find_in_file(files.at(Part::kTrain)) : SplitReaders();
  for (const auto& [part, file] : files) {
    if (part == Part::kTest && is_table_file(file)) readers.test_table = file;
    readers[part] = [path = file, own = part](const Request& request) {
      SplitReaders inner = find_in_file(path);
      if (!inner[own] && !inner.train)
        reject("{} has the arrays of another split than its name says", path.string());
      return (inner[own] ? inner[own] : inner.train)(request);
    };
  }
  return readers;
}

SplitReaders find_files_with_training(const fs::path& folder) {
  SplitReaders readers = find_named_files(folder);
  if (!readers.train) return {};
  if (holds_images(folder)) {
    readers.warnings.push_back(
        fmt::format("{} also has images, which are not read: those need a folder for each class, "
                    "not labels in a table",
                    folder.string()));
  }
  return readers;
}

SplitReaders find_lone_file(const fs::path& folder) {
  const std::vector<fs::path> files = whole_files(folder);
  if (files.size() > 1) {
    reject("{} has several files of data, such as {} and {}; name one", folder.string(),
           files[0].filename().string(), files[1].filename().string());
  }
  return files.empty() ? SplitReaders() : find_in_file(files.front());
}

using Find = SplitReaders (*)(const fs::path&);

SplitReaders find_by(std::initializer_list<Find> formats, const fs::path& folder) {
  for (const Find find : formats) {
    if (SplitReaders readers = find(folder); readers.any()) return readers;
  }
  return {};
}

SplitReaders find_in_inner_folders(const fs::path& folder) {
  SplitReaders found;
  std::vector<std::string> places;
  for (const char* inner : kInnerFolders) {
    if (SplitReaders readers = find_by({find_idx_splits, find_cifar_splits}, folder / inner);
        readers.any()) {
      found = std::move(readers);
      places.push_back(folder / inner);
    }
  }
  if (places.size() > 1)
    reject("{} holds several data sets; name one of {}", folder.string(), joined(places));
  return found;
}

/// The formats with the most telling names come first.
SplitReaders find_in_folder(const fs::path& folder) {
  return find_by({find_idx_splits, find_cifar_splits, find_in_inner_folders,
                  find_labelled_array_splits, find_labelled_image_splits, find_files_with_training,
                  find_image_splits, find_array_splits, find_named_files, find_lone_file},
                 folder);
}

}  // namespace

bool holds_data(const fs::path& folder) {
  return find_in_folder(folder).any();
}

SplitReaders find_splits(const fs::path& path) {
  std::error_code ignored;
  if (fs::status(path, ignored).type() == fs::file_type::not_found) return find_idx_set(path);
  if (!is_folder(path)) return find_in_file(path);
  SplitReaders readers = find_in_folder(path);
  if (readers.any()) return readers;
  reject_pickled_cifar(path);
  reject(
      "{} holds no data that can be read: looked for train-images-idx3-ubyte, "
      "t10k-images-idx3-ubyte (both also with .idx3 and .gz), data_batch_1.bin and test_batch.bin, "
      "there and in {}; for arrays such as x_train.npy; for folders of PNG or JPEG files; and for "
      ".csv, .tsv and .npz files",
      path.string(), joined({kInnerFolders.begin(), kInnerFolders.end()}));
}

}  // namespace paceline
