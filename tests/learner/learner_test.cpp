#include "learner/learner.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <stdexcept>

namespace paceline {
namespace {

using ::testing::ElementsAre;
using ::testing::Key;

/// Has a padded weight, a bias and a tracked statistic. Each gradient is its weight times the
/// batch's position, so it shows which weights and which batch it came from.
class ToyLearner : public Learner {
 public:
  const std::vector<TensorSlot>& slots() const override { return slots_; }
  std::span<float> weights() override { return weights_; }
  std::span<float> gradients() override { return gradients_; }

  Tally gradient(const Batch& batch, Reducer* reducer) override {
    EXPECT_EQ(reducer, nullptr);
    for (size_t i = 0; i < gradients_.size(); ++i) {
      gradients_[i] = weights_[i] * static_cast<float>(batch.position);
    }
    return {.samples = batch.global_size, .correct = 1, .loss = weights_[0]};
  }

  void infer(const Dataset& /*data*/, std::span<const uint32_t> /*rows*/,
             std::span<float> /*logits*/) override {
    ADD_FAILURE() << "training and packing need no inference";
  }

 private:
  std::vector<TensorSlot> slots_{
      {"0.weight", {1, 3}, 0, 4}, {"0.bias", {1}, 4, 1}, {"1.running_mean", {2}, 5, 2}};
  std::vector<float> weights_{8, 16, 24, 0, 32, 5, 6};
  std::vector<float> gradients_ = std::vector<float>(5);
};

/// Stores its first tensor backwards, with the padding in front.
class BackwardsLearner : public ToyLearner {
 protected:
  void pack_slot(size_t slot, std::span<const float> canonical,
                 std::span<float> own) const override {
    if (slot > 0) return ToyLearner::pack_slot(slot, canonical, own);
    std::copy(canonical.begin(), canonical.end(), own.rbegin());
  }

  void unpack_slot(size_t slot, std::span<const float> own,
                   std::span<float> canonical) const override {
    if (slot > 0) return ToyLearner::unpack_slot(slot, own, canonical);
    std::copy_n(own.rbegin(), canonical.size(), canonical.begin());
  }
};

Tensors other_tensors() {
  return {
      {"0.weight", {{1, 3}, {1, 2, 3}}}, {"0.bias", {{1}, {4}}}, {"1.running_mean", {{2}, {7, 9}}}};
}

TEST(Learner, ApplyMovesOnlyTheTrainableTensors) {
  ToyLearner learner;
  learner.gradient({.position = 1}, nullptr);
  learner.apply({.rate = 0.25, .decay = 1});
  EXPECT_THAT(learner.weights(), ElementsAre(4, 8, 12, 0, 16, 5, 6));
}

TEST(Learner, ApplyClipsTheWholeGradientsLength) {
  ToyLearner learner;
  std::ranges::copy(std::vector<float>{30, 0, 0, 0, 40}, learner.gradients().begin());
  learner.apply({.rate = 1, .clip_norm = 5});
  EXPECT_THAT(learner.weights(),
              ::testing::Pointwise(::testing::FloatEq(), {5, 16, 24, 0, 28, 5, 6}));
}

TEST(Learner, TrainUpdatesAfterEachBatchAndTalliesEach) {
  ToyLearner learner;
  const std::vector<Step> steps{{{.position = 1, .global_size = 10}, {.rate = 0.5}},
                                {{.position = 2, .global_size = 3}, {.rate = 0.125}}};
  const std::vector<Tally> tallies = learner.train(steps);
  const Tally tally = total_of(tallies);
  EXPECT_EQ(tallies.at(1).samples, 3);
  EXPECT_THAT(learner.weights(), ElementsAre(3, 6, 9, 0, 12, 5, 6));
  EXPECT_EQ(tally.samples, 13);
  EXPECT_EQ(tally.correct, 2);
  EXPECT_EQ(tally.loss, 8 + 4);
}

TEST(Learner, PackAndUnpackSkipThePadding) {
  ToyLearner learner;
  learner.pack(other_tensors(), learner.weights());
  EXPECT_THAT(learner.weights(), ElementsAre(1, 2, 3, 0, 4, 7, 9));
  EXPECT_EQ(learner.unpack(learner.weights()), other_tensors());
}

TEST(Learner, PackAndUnpackUseTheLearnersOwnLayout) {
  BackwardsLearner learner;
  std::vector<float> flat(7);
  learner.pack(other_tensors(), flat);
  EXPECT_THAT(flat, ElementsAre(0, 3, 2, 1, 4, 7, 9));
  EXPECT_EQ(learner.unpack(flat), other_tensors());
}

TEST(Learner, GradientsAndOptimizerStateHoldNoTrackedTensors) {
  ToyLearner learner;
  Tensors trainable = other_tensors();
  trainable.erase("1.running_mean");
  learner.pack(trainable, learner.gradients());
  EXPECT_THAT(learner.gradients(), ElementsAre(1, 2, 3, 0, 4));
  EXPECT_THAT(learner.unpack(learner.gradients()), ElementsAre(Key("0.bias"), Key("0.weight")));
  EXPECT_TRUE(learner.unpack({}).empty());
}

TEST(Learner, PackRefusesAMissingOrMisshapenTensor) {
  ToyLearner learner;
  Tensors missing = other_tensors();
  missing.erase("0.bias");
  EXPECT_THROW(learner.pack(missing, learner.weights()), std::logic_error);
  Tensors transposed = other_tensors();
  transposed.at("0.weight").shape = {3, 1};
  EXPECT_THROW(learner.pack(transposed, learner.weights()), std::logic_error);
}

}  // namespace
}  // namespace paceline
