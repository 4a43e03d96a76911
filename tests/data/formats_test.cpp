#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>
#include <filesystem>
#include <numeric>

#include "archives.h"
#include "data/open.h"
#include "support/idx_files.h"
#include "support/input_error.h"
#include "support/property.h"

namespace paceline::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr const char* kImages = "train-images-idx3-ubyte";
constexpr const char* kLabels = "train-labels-idx1-ubyte";

template <class Value = uint8_t>
std::vector<Value> values_of(const Dataset& data) {
  const auto* first = static_cast<const Value*>(data.values);
  return {first, first + data.size * data.shape.size()};
}

std::string two_images() {
  return idx_file({2, 1, 3}, {1, 2, 3, 4, 5, 6});
}

std::string two_labels() {
  return idx_file({2}, {10, 9});
}

Splits open_path(const fs::path& path) {
  return open_splits({.source = path});
}

/// Opens a folder that holds just these files.
Splits open_files(const Members& files) {
  const ScratchFolder folder;
  for (const auto& [name, content] : files) folder.write(name, content);
  return open_path(folder.path());
}

std::string error_of(const Members& files) {
  return input_error_of([&] { open_files(files); });
}

Dataset open_samples(const std::string& content) {
  return open_for_prediction(ScratchFolder().write("anything", content));
}

TEST(Idx, IsFoundUnderEveryUsualName) {
  const std::string images = two_images();
  const std::string labels = two_labels();
  const Members layouts[] = {
      {{kImages, images}, {kLabels, labels}, {"._train-images-idx3-ubyte", "x"}},
      {{"train-images.idx3-ubyte", images}, {"train-labels.idx1-ubyte", labels}},
      {{"train-images-idx3-ubyte.gz", gzip(images)}, {"train-labels.idx1-ubyte", labels}},
      {{kImages, gzip(images)}, {"train-labels-idx1-ubyte.gz", labels}},
      {{kImages, gzip(images.substr(0, 9)) + gzip(images.substr(9))}, {kLabels, labels}},
      {{"train-images.idx3-ubyte", images}, {"train-images-idx3-ubyte.gz", "x"}, {kLabels, labels}},
      {{"MNIST/raw/train-images-idx3-ubyte", images},
       {"MNIST/raw/train-labels-idx1-ubyte", labels}},
      {{"train-images-idx3-ubyte/train-images.idx3-ubyte", images},
       {"train-labels-idx1-ubyte/train-labels-idx1-ubyte", labels}},
      {{"qmnist-train-images-idx3-ubyte", images},
       {"qmnist-train-labels-idx2-int", idx_file<int32_t>({2, 2}, {10, 70000, 9, 3})}},
  };
  for (const Members& layout : layouts) {
    SCOPED_TRACE(layout.begin()->first);
    const Splits splits = open_files(layout);
    EXPECT_EQ(splits.train.shape, (Shape{1, 1, 3}));
    EXPECT_EQ(splits.train.element, Element::kByte);
    EXPECT_THAT(values_of(splits.train), ElementsAre(1, 2, 3, 4, 5, 6));
    EXPECT_THAT(splits.classes, ElementsAre("9", "10"));
    EXPECT_THAT(splits.train.labels, ElementsAre(1, 0));
    EXPECT_FALSE(splits.test);
  }
}

TEST(Idx, MayBeNamedLikeATableOrABatch) {
  for (const char* name : {"images.data", "images_idx3.bin"}) {
    EXPECT_EQ(open_for_prediction(ScratchFolder().write(name, two_images())).size, 2);
  }
}

TEST(Idx, HasFeaturesOrChannelsByItsRank) {
  EXPECT_EQ(open_samples(idx_file({1, 2}, {1, 2})).shape, Shape::features(2));
  EXPECT_EQ(open_samples(idx_file({1, 1, 2, 3}, {1, 2, 3, 4, 5, 6})).shape, (Shape{3, 1, 2}));
}

TEST(Idx, OtherElementTypesBecomeFloats) {
  for (const std::string& content :
       {idx_file<int8_t>({1, 2}, {-3, 100}), idx_file<int16_t>({1, 2}, {-3, 100}),
        idx_file<int32_t>({1, 2}, {-3, 100}), idx_file<float>({1, 2}, {-3, 100}),
        idx_file<double>({1, 2}, {-3, 100})}) {
    const Dataset data = open_samples(content);
    ASSERT_EQ(data.element, Element::kFloat);
    EXPECT_THAT(values_of<float>(data), ElementsAre(-3, 100));
  }
}

TEST(Idx, GzipMayHoldFarMoreThanItsTrailerSays) {
  const std::string content = idx_file({1, 100000}, std::vector<uint8_t>(100000, 7));
  EXPECT_EQ(values_of(open_samples(gzip(content) + gzip(""))), std::vector<uint8_t>(100000, 7));
}

TEST(Idx, GzipMayBePaddedWithZeros) {
  EXPECT_THAT(values_of(open_samples(gzip(two_images()) + std::string(500, '\0'))),
              ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST(Idx, BadSamplesAreNamed) {
  const std::string packed = gzip(two_images());
  const std::pair<std::string, const char*> cases[] = {
      {"", "is empty"},
      {"<html>", "not an IDX file: it starts with 3C 68 74 6D"},
      {two_images().substr(0, 10), "ends inside the IDX header"},
      {two_images().substr(0, 21),
       "truncated: its header says 2x1x3 values, which take 6 bytes, but 5"},
      {two_images() + "x", "too long"},
      {idx_file({1, 1, 5, 5}, std::vector<uint8_t>(25)), "channels came first"},
      {packed.substr(0, packed.size() - 9), "truncated or damaged"},
      {two_labels(), "holds 2 labels, where images are needed"},
      {idx_file({0, 28, 28}, {}), "is empty"},
      {idx_file({~0U, ~0U, ~0U, ~0U}, {}), "the limit is"},
      {idx_file({1, 1, 1, 1, 1}, {0}), "has 5 dimensions"},
      {idx_file<float>({2, 2}, {0, 0, NAN, 0}), "value 0 of sample 1"},
      {idx_file<double>({2, 1}, {0, 1e300}), "not a finite 32-bit float"},
  };
  for (const auto& [content, message] : cases) {
    EXPECT_THAT(error_of({{kImages, content}, {kLabels, two_labels()}}),
                AllOf(HasSubstr(kImages), HasSubstr(message)));
  }
}

TEST(Idx, BadLabelsAreNamed) {
  const std::pair<std::string, const char*> cases[] = {
      {idx_file({3}, {0, 1, 2}), "has 3 labels"},
      {two_images(), "are the files swapped?"},
      {idx_file<int32_t>({2, 3}, {0, 1, 0, 1, 0, 1}), "row 1 (from 0) has 2 ones"},
      {idx_file<float>({2}, {1, 0.5}), "label 1 (from 0) is 0.5"},
      {idx_file<float>({2}, {INFINITY, 1}), "is inf"},
  };
  for (const auto& [content, message] : cases) {
    EXPECT_THAT(error_of({{kImages, two_images()}, {kLabels, content}}),
                AllOf(HasSubstr(kLabels), HasSubstr(message)));
  }
  std::vector<int32_t> many(10001);
  std::iota(many.begin(), many.end(), 0);
  EXPECT_THAT(error_of({{kImages, idx_file({10001, 1}, many)}, {kLabels, idx_file({10001}, many)}}),
              HasSubstr("more than 10000 different labels"));
}

TEST(Idx, DamagedFilesAreRefusedOrWhollyReadable) {
  expect_property(500, [] {
    const bool packed = any_int(0, 1) == 1;
    std::string content = packed ? gzip(two_images()) : two_images();
    for (int left = any_int(0, 2); left > 0; --left) {
      const int place = any_int(0, static_cast<int>(content.size()) - 1);
      content[place] = static_cast<char>(any_int(0, 1) == 1 ? any_int(0, 15) : any_int(0, 255));
    }
    if (any_int(0, 3) == 0) content.resize(any_int(0, 60));
    try {
      const Dataset data = open_samples(content);
      if (packed) RC_ASSERT(values_of(data) == (std::vector<uint8_t>{1, 2, 3, 4, 5, 6}));
      RC_ASSERT(data.size > 0 && values_of(data).size() < content.size());
    } catch (const InputError& error) {
      RC_ASSERT(std::string(error.what()).find("anything") != std::string::npos);
    }
  });
}

TEST(Folders, SayWhatIsMissingOrAmbiguous) {
  const std::pair<Members, const char*> cases[] = {
      {{}, "looked for train-images-idx3-ubyte"},
      {{{kImages, two_images()}}, "has no labels beside it"},
      {{{kImages, two_images()}, {kLabels, two_labels()}, {"t10k-labels-idx1-ubyte", two_labels()}},
       "has no images beside it"},
      {{{"t10k-images-idx3-ubyte", two_images()}}, "no training split"},
      {{{"a-train-images-idx3-ubyte", ""}, {"b-train-images-idx3-ubyte", ""}},
       "different data sets"},
      {{{"MNIST/raw/train-images-idx3-ubyte", ""}, {"cifar-10-batches-bin/test_batch.bin", ""}},
       "several data sets"},
      {{{"cifar-10-batches-py/data_batch_1", "x"}, {"notes", ""}}, "Python version"},
      {{{"data_batch_1", "x"}, {"notes", ""}}, "Python version"},
  };
  for (const auto& [files, message] : cases) EXPECT_THAT(error_of(files), HasSubstr(message));
  const ScratchFolder folder;
  EXPECT_THAT(input_error_of([&] { open_path(folder / "none"); }), HasSubstr("(mnist, "));
  EXPECT_THAT(input_error_of([&] { open_path(folder.write("a.tar.gz", "x")); }),
              HasSubstr("is an archive"));
  EXPECT_THAT(input_error_of([&] { open_path(folder.write("x", two_images())); }),
              HasSubstr("which file has the labels"));
}

TEST(Splits, MatchLabelsByName) {
  const ScratchFolder folder;
  const fs::path train = write_idx_split(folder, "train", {1, 1}, {0, 0, 0}, {7, 3, 5});
  write_idx_split(folder, "t10k", {1, 1}, {8, 9}, {7, 5});
  EXPECT_THAT(open_path(folder.path()).test->labels, ElementsAre(2, 1));
  EXPECT_FALSE(open_path(train).test);
  EXPECT_THAT(open_for_evaluation(folder.path(), {.classes = {"7", "1", "5"}}).labels,
              ElementsAre(0, 2));
  EXPECT_THAT(open_for_evaluation(train, {.classes = {"3", "5", "7"}}).labels,
              ElementsAre(2, 0, 1));

  write_idx_split(folder, "t10k", {1, 1}, {8, 9}, {7, 4});
  EXPECT_THAT(input_error_of([&] { open_path(folder.path()); }),
              HasSubstr("t10k-images-idx3-ubyte: sample 1 (from 0) has label \"4\""));
}

TEST(Splits, MustBeAlike) {
  const ScratchFolder folder;
  write_idx_split(folder, "train", {1, 2}, {0, 0}, {0});
  write_idx_split(folder, "t10k", {2, 1}, {0, 0}, {0});
  EXPECT_THAT(input_error_of([&] { open_path(folder.path()); }),
              AllOf(HasSubstr("are 1x2x1 bytes"), HasSubstr("are 1x1x2 bytes")));
  folder.write("t10k-images-idx3-ubyte", idx_file<float>({1, 1, 2}, {0, 0}));
  EXPECT_THAT(input_error_of([&] { open_path(folder.path()); }), HasSubstr("are 1x1x2 floats"));
}

TEST(Splits, AreReadOnlyAsFarAsNeeded) {
  const ScratchFolder folder;
  folder.write(kImages, "damaged");
  write_idx_split(folder, "t10k", {1, 1}, {8, 9}, {0, 0});
  EXPECT_EQ(open_for_evaluation(folder.path(), {.classes = {"0"}}).size, 2);
  fs::remove(folder / "t10k-labels-idx1-ubyte");
  const Dataset unlabelled = open_for_prediction(folder.path());
  EXPECT_THAT(values_of(unlabelled), ElementsAre(8, 9));
  EXPECT_TRUE(unlabelled.labels.empty());
}

/// Black, but for the pixel in row 1 and column 2, which is (`red`, 20, 30).
std::string cifar_record(char label, char red = 10) {
  std::string record(3073, '\0');
  record[0] = label;
  record[1 + 34] = red;
  record[1 + 1024 + 34] = 20;
  record[1 + 2048 + 34] = 30;
  return record;
}

Members cifar_files(const std::string& folder = "") {
  Members files{{folder + "test_batch.bin", cifar_record(2)},
                {folder + "batches.meta.txt", "\xEF\xBB\xBFzebra\r\nsea lion \r\n\r\nant\r\n\r\n"}};
  for (char number = 1; number <= 5; ++number) {
    files[fmt::format("{}data_batch_{:d}.bin", folder, number)] =
        cifar_record(0) + cifar_record(static_cast<char>(number % 3), number);
  }
  return files;
}

TEST(Cifar, JoinsTheBatchesWithChannelsLast) {
  for (const char* folder : {"", "cifar-10-batches-bin/"}) {
    const Splits splits = open_files(cifar_files(folder));
    EXPECT_EQ(splits.train.shape, (Shape{3, 32, 32}));
    EXPECT_THAT(splits.classes, ElementsAre("zebra", "sea lion", "ant"));
    EXPECT_THAT(splits.train.labels, ElementsAre(0, 1, 0, 2, 0, 0, 0, 1, 0, 2));
    EXPECT_THAT(splits.test->labels, ElementsAre(2));
    const uint8_t* pixel = static_cast<const uint8_t*>(splits.train.sample(9)) + 34 * 3;
    EXPECT_THAT(std::vector(pixel - 1, pixel + 4), ElementsAre(0, 5, 20, 30, 0));
  }
}

TEST(Cifar, OneBatchWithoutNamesHasNumberedClasses) {
  const ScratchFolder folder;
  const fs::path batch = folder.write("mine.bin", cifar_record(4) + cifar_record(1));
  EXPECT_THAT(open_path(batch).classes, ElementsAre("1", "4"));
  EXPECT_EQ(open_for_prediction(folder.write("new.bin", cifar_record(99))).size, 1);
}

TEST(Cifar, BadFilesAreNamed) {
  const std::tuple<std::string, std::string, const char*> cases[] = {
      {"data_batch_2.bin", cifar_record(0).substr(1), "truncated"},
      {"data_batch_2.bin", "", "is empty"},
      {"test_batch.bin", cifar_record(0) + cifar_record(10), "record 1 (from 0) has label 10"},
      {"batches.meta.txt", "a\nb\n", "none for label 2"},
      {"batches.meta.txt", "a\nb\na\n", "two classes \"a\""},
      {"batches.meta.txt", "a\ncaf\xE9\nc\n", "class 1 is not plain UTF-8"},
      {"batches.meta.txt", "a\n\x1B[2J\nc\n", "class 1 is not plain UTF-8"},
  };
  for (const auto& [name, content, message] : cases) {
    Members files = cifar_files();
    files[name] = content;
    EXPECT_THAT(error_of(files), AllOf(HasSubstr(name), HasSubstr(message)));
  }
  Members files = cifar_files();
  files.erase("data_batch_4.bin");
  EXPECT_THAT(error_of(files), HasSubstr("data_batch_4.bin: No such file"));
}

}  // namespace
}  // namespace paceline::testing
