#include "data/arrays/cifar.h"

#include <algorithm>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/files.h"
#include "base/unicode.h"
#include "base/wording.h"
#include "data/content.h"
#include "data/labels.h"

namespace paceline {
namespace {

namespace fs = std::filesystem;

constexpr Shape kShape{.channels = 3, .height = 32, .width = 32};
constexpr size_t kPixels = 1024;
constexpr size_t kImageBytes = 3 * kPixels;
/// A label, then the red, green and blue planes.
constexpr size_t kRecordBytes = 1 + kImageBytes;
constexpr size_t kClasses = 10;
constexpr int kTrainingBatches = 5;

size_t count_records(const fs::path& batch) {
  const size_t bytes = MappedFile(batch).bytes().size();
  if (bytes == 0) reject("{} is empty", batch.string());
  if (bytes % kRecordBytes != 0) {
    reject(
        "{} is truncated or not a CIFAR-10 batch: its {} bytes are no whole number of {}-byte "
        "records. Nor is that the size that Rudra's header would give it",
        batch.string(), bytes, kRecordBytes);
  }
  return bytes / kRecordBytes;
}

void interleave_planes(const uint8_t* __restrict planes, uint8_t* __restrict image) {
  for (size_t pixel = 0; pixel < kPixels; ++pixel) {
    image[3 * pixel] = planes[pixel];
    image[3 * pixel + 1] = planes[kPixels + pixel];
    image[3 * pixel + 2] = planes[2 * kPixels + pixel];
  }
}

/// Adds the batch's labels to `labels`, and its images to the same rows of `images`.
void read_batch(const fs::path& batch, Labels wanted, std::span<uint8_t> images,
                std::vector<double>& labels) {
  const MappedFile file(batch);
  const size_t records = file.bytes().size() / kRecordBytes;
  if ((labels.size() + records) * kImageBytes > images.size()) {
    reject("{} grew while it was being read", batch.string());
  }
  for (size_t index = 0; index < records; ++index) {
    const uint8_t* record = &file.bytes()[index * kRecordBytes];
    if (wanted != Labels::kSkip && record[0] >= kClasses) {
      reject("{}: record {} (from 0) has label {}, but CIFAR-10's labels are 0 to 9",
             batch.string(), index, record[0]);
    }
    interleave_planes(record + 1, &images[labels.size() * kImageBytes]);
    labels.push_back(record[0]);
  }
}

/// One name a line, for labels 0 to 9.
Classes read_class_names(const fs::path& path) {
  std::istringstream lines{std::string(without_byte_order_mark(MappedFile(path).text()))};
  Classes names;
  for (std::string name; names.size() < kClasses && std::getline(lines >> std::ws, name);) {
    name.erase(name.find_last_not_of(" \t\r") + 1);
    if (!is_utf8(name) || without_controls(name) != name) {
      reject("{}: the name of class {} is not plain UTF-8 text", path.string(), names.size());
    }
    if (std::ranges::contains(names, name)) {
      reject("{} names two classes \"{}\"", path.string(), excerpt(name));
    }
    names.push_back(name);
  }
  return names;
}

void name_classes(Classes& classes, const fs::path& names_path) {
  const Classes names = read_class_names(names_path);
  for (std::string& label : classes) {
    const size_t number = std::stoul(label);
    if (number >= names.size()) {
      reject("{} has {} names, so none for label {}", names_path.string(), names.size(), number);
    }
    label = names[number];
  }
}

StoredSplit read_batches(const std::vector<fs::path>& batches, Labels wanted) {
  const fs::path folder = batches.front().parent_path();
  const std::string origin = batches.size() == 1 ? batches.front() : folder / "data_batch_*.bin";
  size_t records = 0;
  for (const fs::path& batch : batches) records += count_records(batch);
  std::vector<double> labels;
  const Content images =
      fill_in_memory(records * kImageBytes, origin, [&](std::span<uint8_t> bytes) {
        for (const fs::path& batch : batches) read_batch(batch, wanted, bytes, labels);
      });

  StoredSplit split{{.shape = kShape,
                     .size = std::ssize(labels),
                     .values = images.bytes.data(),
                     .owner = images.owner,
                     .origin = origin}};
  if (wanted == Labels::kSkip) return split;
  set_numeric_labels(split, labels, Labels::kClasses, origin);
  const fs::path names_path = folder / "batches.meta.txt";
  if (is_file(names_path)) name_classes(split.classes, names_path);
  return split;
}

}  // namespace

SplitReaders find_cifar_splits(const fs::path& folder) {
  std::vector<fs::path> batches;
  for (int number = 1; number <= kTrainingBatches; ++number) {
    batches.push_back(folder / fmt::format("data_batch_{}.bin", number));
  }
  SplitReaders readers{.independent = true};
  // One batch is enough to recognise the split, but all are needed to read it.
  if (std::ranges::any_of(batches, is_file)) {
    readers.train = [batches](const Request& request) {
      return read_batches(batches, request.labels);
    };
  }
  const fs::path test_batch = folder / "test_batch.bin";
  if (is_file(test_batch)) readers.test = cifar_file_reader(test_batch);
  return readers;
}

SplitReader cifar_file_reader(const fs::path& batch) {
  return [batch](const Request& request) { return read_batches({batch}, request.labels); };
}

void reject_pickled_cifar(const fs::path& path) {
  const std::string name = path.filename();
  const bool is_batch =
      !path.has_extension() && (name.starts_with("data_batch_") || name == "test_batch");
  if (is_batch || name.starts_with("cifar-10-python") || is_file(path / "data_batch_1") ||
      is_folder(path / "cifar-10-batches-py")) {
    reject(
        "{} is the Python version of CIFAR-10, whose pickled files cannot be read; unpack the "
        "binary version, cifar-10-binary.tar.gz, or run `paceline fetch cifar10`",
        path.string());
  }
}

}  // namespace paceline
