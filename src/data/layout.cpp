#include "data/layout.h"

#include <array>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/wording.h"
#include "data/cifar.h"
#include "data/idx_names.h"

namespace paceline {
namespace {

namespace fs = std::filesystem;

constexpr std::array kFolderFormats{find_idx_splits, find_cifar_splits};

/// Where torchvision and CIFAR-10's archive put the files.
constexpr std::array kInnerFolders{"raw", "MNIST/raw", "FashionMNIST/raw", "cifar-10-batches-bin"};

SplitReaders find_directly_in(const fs::path& folder) {
  for (const auto find : kFolderFormats) {
    if (SplitReaders readers = find(folder); readers.any()) return readers;
  }
  return {};
}

SplitReaders find_in_folder(const fs::path& folder) {
  SplitReaders found = find_directly_in(folder);
  if (found.any()) return found;
  std::vector<std::string> places;
  for (const char* inner : kInnerFolders) {
    if (SplitReaders readers = find_directly_in(folder / inner); readers.any()) {
      found = std::move(readers);
      places.push_back(folder / inner);
    }
  }
  if (places.size() > 1) {
    reject("{} holds several data sets; name one of {}", folder.string(), joined(places));
  }
  return found;
}

SplitReader file_reader(const fs::path& file) {
  reject_pickled_cifar(file);
  const fs::path extension = file.extension();
  if (extension == ".zip" || extension == ".tar" || extension == ".tgz" ||
      file.stem().extension() == ".tar") {
    reject("{} is an archive; unpack it, and name the folder", file.string());
  }
  // A CIFAR-10 batch has no header to be recognised by.
  const bool is_batch =
      extension == ".bin" && file.stem().string().find("idx") == std::string::npos;
  return is_batch ? cifar_file_reader(file) : idx_file_reader(file);
}

}  // namespace

bool holds_data(const fs::path& folder) {
  return find_in_folder(folder).any();
}

SplitReaders find_splits(const fs::path& path) {
  if (!is_folder(path)) return {.train = file_reader(path)};
  std::error_code error;
  const fs::directory_iterator listing(path, error);
  if (error) reject("cannot read {}: {}", path.string(), error.message());
  SplitReaders readers = find_in_folder(path);
  if (readers.any()) return readers;
  reject_pickled_cifar(path);
  reject(
      "{} holds no data that can be read: looked for train-images-idx3-ubyte, "
      "t10k-images-idx3-ubyte (both also with .idx3 and .gz), data_batch_1.bin and "
      "test_batch.bin, there and in {}",
      path.string(), joined({kInnerFolders.begin(), kInnerFolders.end()}));
}

}  // namespace paceline
