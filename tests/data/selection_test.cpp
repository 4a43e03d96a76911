// What is chosen from, and measured on, a data set that has been read.

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "data/open.h"
#include "data/preprocessing.h"
#include "data/sampler.h"
#include "support/idx_files.h"
#include "support/input_error.h"

namespace paceline::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::FloatEq;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

/// Labels only: `sizes[c]` samples of each class c.
Splits with_class_sizes(const std::vector<int>& sizes) {
  Splits splits;
  for (int label = 0; label < std::ssize(sizes); ++label) {
    splits.train.labels.insert(splits.train.labels.end(), sizes[label], label);
  }
  splits.train.size = std::ssize(splits.train.labels);
  return splits;
}

std::vector<int> class_counts(const Rows& rows, const Dataset& data) {
  std::vector<int> counts(data.labels.back() + 1);
  for (const uint32_t row : rows) ++counts[data.labels[row]];
  return counts;
}

template <class Value>
Dataset borrow(Shape shape, const std::vector<Value>& values) {
  return {shape, sizeof(Value) == 1 ? Element::kByte : Element::kFloat,
          std::ssize(values) / shape.size(), values.data()};
}

TEST(Validation, TakesFromEachClassInProportion) {
  const Splits splits = with_class_sizes({62, 27, 11});
  const Holdout holdout = split_rows(splits.train, {.validation = int64_t{10}});
  EXPECT_THAT(class_counts(holdout.validation_rows, splits.train), ElementsAre(6, 3, 1));
  Rows both;
  std::ranges::merge(holdout.train_rows, holdout.validation_rows, std::back_inserter(both));
  EXPECT_EQ(both, all_rows(splits.train));

  EXPECT_EQ(split_rows(splits.train, {.validation = 0.1}).validation_rows, holdout.validation_rows);
  EXPECT_NE(split_rows(splits.train, {.validation = 0.1, .split_seed = 1}).validation_rows,
            holdout.validation_rows);
  EXPECT_EQ(split_rows(splits.train, {.validation = 1e-9}).validation_rows.size(), 1);
  EXPECT_THAT(split_rows(splits.train, {}).validation_rows, IsEmpty());
  EXPECT_EQ(split_rows(splits.train, {}).train_rows.size(), 100);
}

TEST(Validation, LeavesEachClassASample) {
  const Splits splits = with_class_sizes({1, 20, 1, 2});
  EXPECT_THAT(
      class_counts(split_rows(splits.train, {.validation = int64_t{20}}).train_rows, splits.train),
      ElementsAre(1, 1, 1, 1));
  EXPECT_THAT(input_error_of([&] { split_rows(splits.train, {.validation = int64_t{21}}); }),
              HasSubstr("at most 20"));
}

TEST(Validation, ReadsAPathWithTheClassesOfTraining) {
  const ScratchFolder folder;
  const std::string train = write_idx_split(folder, "train", {1, 1}, {0, 0, 0}, {1, 2, 3});
  const std::string path = write_idx_split(folder, "val", {1, 1}, {0, 0}, {3, 2});
  const Splits splits = open_splits({.source = train, .validation = path});
  EXPECT_THAT(splits.holdout.train_rows, ElementsAre(0, 1, 2));
  EXPECT_THAT(splits.holdout.validation_rows, ElementsAre(0, 1));
  EXPECT_THAT(splits.validation_data().labels, ElementsAre(2, 1));
  const std::string wider = write_idx_split(folder, "wide", {1, 2}, {0, 0}, {3});
  EXPECT_THAT(input_error_of([&] { open_splits({.source = train, .validation = wider}); }),
              HasSubstr("1x1x2"));
}

TEST(Preprocessing, MeasuresEachChannelOnTheGivenRowsBeforePadding) {
  const std::vector<uint8_t> values{0, 51, 102, 51, /**/ 9, 9, 9, 9, /**/ 102, 51, 0, 51};
  const Preprocessing fitted = fit_preprocessing(borrow({2, 1, 2}, values), Rows{0, 2}, {.pad = 3});
  EXPECT_EQ(fitted, (Preprocessing{{2, 1, 2}, 3, 255, {0.2F, 0.2F}, {0.2F, 1}}));
}

TEST(Preprocessing, ScalesOnlyImageBytes) {
  const std::vector<uint8_t> values{10, 30};
  const Dataset features = borrow(Shape::features(1), values);
  EXPECT_EQ(fit_preprocessing(features, Rows{0, 1}, {}),
            (Preprocessing{features.shape, 0, 1, {20}, {10}}));
  EXPECT_EQ(fit_preprocessing(borrow({1}, values), Rows{0, 1}, {.normalize = Normalize::kNone}),
            (Preprocessing{{1}, 0, 255, {0}, {1}}));
  EXPECT_THAT(input_error_of([&] { fit_preprocessing(features, Rows{0}, {.pad = 1}); }),
              HasSubstr("data.pad needs images"));
}

TEST(Preprocessing, SumsOfBytesDoNotOverflow) {
  std::vector<uint8_t> values(200000, 255);
  values.back() = 0;
  const Dataset data = borrow({1}, values);
  const Preprocessing fitted = fit_preprocessing(data, all_rows(data), {});
  EXPECT_FLOAT_EQ(fitted.mean[0], 0.999995F);
  EXPECT_FLOAT_EQ(fitted.deviation[0], static_cast<float>(std::sqrt(0.999995 * 0.000005)));
}

TEST(Preprocessing, FloatsKeepTheirPrecisionFarFromZero) {
  const std::vector<float> values{1e7F, 0.1F, 1e7F + 1, 0.1F, 1e7F + 2, 0.1F};
  const Preprocessing fitted =
      fit_preprocessing(borrow(Shape::features(2), values), Rows{0, 1, 2}, {});
  EXPECT_THAT(fitted.mean, ElementsAre(1e7F + 1, 0.1F));
  EXPECT_THAT(fitted.deviation, ElementsAre(FloatEq(std::sqrt(2.0F / 3)), 1));
}

TEST(Preprocessing, RefusesAnotherShapeOrScale) {
  const Preprocessing fitted{.shape = {1, 2, 2}, .divisor = 255};
  EXPECT_NO_THROW(require_compatible({.shape = {1, 2, 2}}, fitted));
  EXPECT_THAT(input_error_of([&] { require_compatible({Shape::features(4)}, fitted); }),
              HasSubstr("have shape 4, but the model takes 1x2x2"));
  EXPECT_THAT(input_error_of([&] { require_compatible({{1, 2, 2}, Element::kFloat}, fitted); }),
              HasSubstr("are floats, but the model was trained on bytes"));
}

TEST(Samplers, DependOnSeedAndEpochAndDrawOnlyTheGivenRows) {
  const Dataset data = with_class_sizes({50, 10, 50}).train;
  Rows rows = all_rows(data);
  std::erase_if(rows, [&](uint32_t row) { return row % 2 == 0 || data.labels[row] == 1; });
  EXPECT_EQ(epoch_order(SamplerType::kInOrder, 1, 2, rows, data.labels), rows);
  for (const SamplerType type :
       {SamplerType::kShuffle, SamplerType::kUniform, SamplerType::kBalanced}) {
    const Rows order = epoch_order(type, 1, 2, rows, data.labels);
    EXPECT_EQ(order, epoch_order(type, 1, 2, rows, data.labels));
    EXPECT_NE(order, epoch_order(type, 1, 3, rows, data.labels));
    EXPECT_NE(order, epoch_order(type, 2, 2, rows, data.labels));
    EXPECT_EQ(order.size(), rows.size());
    const std::set<uint32_t> drawn(order.begin(), order.end());
    EXPECT_TRUE(std::ranges::includes(rows, drawn));
    EXPECT_EQ(drawn.size() == rows.size(), type == SamplerType::kShuffle);
  }
}

// The tolerances are five standard deviations.

TEST(Samplers, ShuffleMakesAllOrdersEquallyLikely) {
  std::map<Rows, int> seen;
  for (int epoch = 0; epoch < 6000; ++epoch) {
    ++seen[epoch_order(SamplerType::kShuffle, 0, epoch, Rows{0, 1, 2}, {})];
  }
  EXPECT_EQ(seen.size(), 6);
  for (const auto& [order, count] : seen) EXPECT_NEAR(count, 1000, 145);
}

TEST(Samplers, OnlyBalancedEvensOutTheClasses) {
  const Dataset data = with_class_sizes({9000, 1000}).train;
  const auto rare_draws = [&](SamplerType type) {
    return class_counts(epoch_order(type, 0, 0, all_rows(data), data.labels), data)[1];
  };
  EXPECT_NEAR(rare_draws(SamplerType::kUniform), 1000, 150);
  EXPECT_NEAR(rare_draws(SamplerType::kBalanced), 5000, 250);
}

}  // namespace
}  // namespace paceline::testing
