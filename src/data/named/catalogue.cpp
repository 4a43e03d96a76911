#include "data/named/catalogue.h"

#include <algorithm>

#include "base/error.h"
#include "base/log.h"
#include "base/machine.h"
#include "base/wording.h"
#include "data/cache.h"
#include "data/layout.h"

namespace paceline {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kMegabyte = 1'000'000;

NamedSet with_chosen_mirror(NamedSet set) {
  std::string mirror = environment("PACELINE_MIRROR");
  if (mirror.empty()) return set;
  if (!mirror.ends_with('/')) mirror += '/';
  // MNIST and Fashion-MNIST share their file names, so a mirror of both needs a folder for each.
  set.mirrors = {mirror + set.name, mirror};
  return set;
}

}  // namespace

const std::vector<NamedSet>& catalogue() {
  static const std::vector<NamedSet> sets{
      {"mnist",
       {"https://ossci-datasets.s3.amazonaws.com/mnist/",
        "https://storage.googleapis.com/cvdf-datasets/mnist/"},
       {{"train-images-idx3-ubyte.gz", "f68b3c2dcbeaaa9fbdd348bbdeb94873", 11 * kMegabyte},
        {"train-labels-idx1-ubyte.gz", "d53e105ee54ea40749a09fcbcd1e9432", kMegabyte},
        {"t10k-images-idx3-ubyte.gz", "9fb629c4189551a2d022fa330f9573f3", 2 * kMegabyte},
        {"t10k-labels-idx1-ubyte.gz", "ec29112dd5afa0611ce80d1b7f02629c", kMegabyte}}},
      {"fashion-mnist",
       {"https://storage.googleapis.com/tensorflow/tf-keras-datasets/",
        "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/"},
       {{"train-images-idx3-ubyte.gz", "8d4fb7e6c68d591d4c3dfef9ec88bf0d", 28 * kMegabyte},
        {"train-labels-idx1-ubyte.gz", "25c81989df183df01b3e8a0aad5dffbe", kMegabyte},
        {"t10k-images-idx3-ubyte.gz", "bef4ecab320f06d8554ea6380940ec79", 5 * kMegabyte},
        {"t10k-labels-idx1-ubyte.gz", "bb300cfdad3c16e7a12a480ee83cd310", kMegabyte}}},
      {"cifar10",
       {"https://www.cs.toronto.edu/~kriz/", "https://cave.cs.toronto.edu/kriz/"},
       {{"cifar-10-binary.tar.gz",
         "c32a1d4ab5d03f1284b67883e8d87530",
         180 * kMegabyte,
         {"cifar-10-batches-bin/batches.meta.txt", "cifar-10-batches-bin/data_batch_1.bin",
          "cifar-10-batches-bin/data_batch_2.bin", "cifar-10-batches-bin/data_batch_3.bin",
          "cifar-10-batches-bin/data_batch_4.bin", "cifar-10-batches-bin/data_batch_5.bin",
          "cifar-10-batches-bin/test_batch.bin"}}}},
  };
  return sets;
}

std::vector<std::string> named_set_names() {
  std::vector<std::string> names;
  for (const NamedSet& set : catalogue()) names.push_back(set.name);
  return names;
}

const NamedSet* find_named_set(const std::string& name) {
  const auto found = std::ranges::find(catalogue(), name, &NamedSet::name);
  return found == catalogue().end() ? nullptr : &*found;
}

fs::path locate(const NamedSet& set, const fs::path& packages) {
  for (const fs::path& root : {fs::path(environment("PACELINE_DATA")), packages}) {
    fs::path folder = root / set.name;
    if (root.empty() || !is_folder(folder)) continue;
    if (holds_data(folder)) return folder;
    log::data.warn(
        fmt::format("{} holds no data that can be read, so it is passed over", folder.string()));
  }
  fs::path folder = user_cache() / set.name;
  if (const fs::path root = environment("PACELINE_DATA");
      !root.empty() && !is_folder(root / set.name)) {
    log::data.info(fmt::format("note: PACELINE_DATA has no folder {}, so {} is used",
                               (root / set.name).string(), folder.string()));
  }
  download_missing(with_chosen_mirror(set), folder);
  return folder;
}

fs::path fetch_named_set(const std::string& name) {
  const NamedSet* set = find_named_set(name);
  if (set == nullptr) {
    reject("no data set is called {}; did you mean {}? The names are {}", excerpt(name),
           nearest(name, named_set_names()), joined(named_set_names()));
  }
  return locate(*set);
}

}  // namespace paceline
