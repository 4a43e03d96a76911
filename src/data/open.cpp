#include "data/open.h"

#include <algorithm>
#include <filesystem>
#include <future>
#include <map>
#include <system_error>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "base/wording.h"
#include "data/catalogue.h"
#include "data/layout.h"

namespace paceline {
namespace {

namespace fs = std::filesystem;

fs::path path_of(const std::string& source) {
  if (source.empty()) reject("no data is named; give --data, or data.source in the recipe");
  std::error_code ignored;
  const NamedSet* set = find_named_set(source);
  if (set == nullptr) {
    if (fs::status(source, ignored).type() != fs::file_type::not_found) return source;
    reject("{} is neither a file or folder nor the name of a data set ({})",
           without_controls(source), joined(named_set_names()));
  }
  fs::path folder = locate(*set);
  if (is_folder(source) && !fs::equivalent(source, folder, ignored)) {
    log::data.warn(fmt::format("{0} means the data set in {1}; write ./{0} for the folder here",
                               source, folder.string()));
  }
  return folder;
}

StoredSplit read_last_split(const std::string& source, Labels wanted) {
  const fs::path path = path_of(source);
  const SplitReaders readers = find_splits(path);
  if (readers.test) return readers.test(wanted);
  StoredSplit split = readers.train(wanted);
  // Its test files may only have names that are not known, and training's scores would flatter.
  if (is_folder(path)) {
    log::data.warn(fmt::format(
        "{} has no test split, such as t10k-images-idx3-ubyte or test_batch.bin, so its "
        "training split is used: {}",
        path.string(), split.samples.origin));
  }
  return split;
}

/// Renumbers a split's labels by the names in `classes`.
Dataset with_classes(StoredSplit split, const Classes& classes) {
  std::map<std::string_view, int32_t> indices;
  for (int32_t index = 0; index < std::ssize(classes); ++index) indices[classes[index]] = index;
  std::vector<int32_t> renumbered;
  for (const std::string& name : split.classes) {
    const auto found = indices.find(name);
    if (found == indices.end()) {
      const std::vector<int32_t>& labels = split.samples.labels;
      const auto row = std::ranges::find(labels, std::ssize(renumbered)) - labels.begin();
      reject(
          "{}: sample {} (from 0) has label \"{}\", which is not among the classes of training "
          "({}){}",
          split.samples.origin, row, excerpt(name), excerpt(joined(classes)),
          split.samples.origin.ends_with(".bin")
              ? "; CIFAR-10's classes are named by a batches.meta.txt beside the batch, and else "
                "numbered"
              : "");
    }
    renumbered.push_back(found->second);
  }
  for (int32_t& label : split.samples.labels) label = renumbered[label];
  return std::move(split.samples);
}

std::string describe_samples(const Dataset& data) {
  return fmt::format("{} {}", data.shape.text(),
                     data.element == Element::kByte ? "bytes" : "floats");
}

}  // namespace

Splits open_splits(const std::string& source) {
  const fs::path path = path_of(source);
  const SplitReaders readers = find_splits(path);
  if (!readers.train) {
    reject(
        "{} has a test split but no training split, such as train-images-idx3-ubyte or "
        "data_batch_1.bin",
        path.string());
  }
  // Unpacking gzip takes long enough to be worth a thread.
  std::future<StoredSplit> test;
  if (readers.test) test = std::async(readers.test, Labels::kRead);
  StoredSplit train = readers.train(Labels::kRead);
  Splits splits{std::move(train.classes), std::move(train.samples)};
  if (!test.valid()) return splits;

  const Dataset& tested = splits.test.emplace(with_classes(test.get(), splits.classes));
  require_alike(tested, splits.train);
  if (tested.size > splits.train.size) {
    log::data.warn(
        fmt::format("{} has {} test samples but only {} to train on; are the splits swapped?",
                    path.string(), tested.size, splits.train.size));
  }
  return splits;
}

Dataset open_for_evaluation(const std::string& source, const Classes& classes) {
  return with_classes(read_last_split(source, Labels::kRead), classes);
}

Dataset open_for_prediction(const std::string& source) {
  return read_last_split(source, Labels::kSkip).samples;
}

void require_alike(const Dataset& other, const Dataset& train) {
  if (other.shape != train.shape || other.element != train.element) {
    reject("the samples of {} are {}, but those of {} are {}", other.origin,
           describe_samples(other), train.origin, describe_samples(train));
  }
}

}  // namespace paceline
