#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <barrier>
#include <cmath>
#include <numeric>
#include <thread>

#include "cpu/learner_checks.h"
#include "cpu/paths.h"
#include "support/input_error.h"

namespace paceline {
namespace {

using reference::Case;
using testing::CaseLearner;
using ::testing::HasSubstr;
using testing::options_for;
using testing::two_feature_case;

constexpr int kCases = 40;

Case first_case_with(LayerType type) {
  for (int seed = 0;; ++seed) {
    Case test_case = reference::random_case(seed);
    const std::vector<Layer>& layers = test_case.model.layers;
    if (std::any_of(layers.begin(), layers.end(), [&](auto& one) { return one.type == type; })) {
      return test_case;
    }
  }
}

TEST(CpuLearner, GivesTheSameBytesAgainAndHoweverTheStepsAreCalled) {
  for (int seed = 0; seed < kCases; ++seed) {
    const Case test_case = reference::random_case(seed);
    const CaseLearner fused(test_case, options_for(test_case, 3));
    fused.learner->train(fused.steps);

    const CaseLearner profiled(test_case, options_for(test_case, 3));
    profiled.learner->profile(profiled.steps);
    EXPECT_TRUE(profiled.weights() == fused.weights()) << seed;

    const CaseLearner stepped(test_case, options_for(test_case, 3));
    std::vector<float> logits(test_case.batch_size * test_case.classes);
    for (const Step& step : stepped.steps) {
      stepped.learner->gradient(step.batch, nullptr);
      stepped.learner->infer(test_case.data, step.batch.rows, logits);
      stepped.learner->apply(step.update);
    }
    EXPECT_TRUE(stepped.weights() == fused.weights()) << seed;
  }
}

/// Its layers before the last have then only the running statistics to go by, as in inference.
TEST(CpuLearner, FrozenLayersRunAsInInferenceAndStayAsTheyAre) {
  const std::function<void(std::vector<Layer>&)> stop_dropping = [&](std::vector<Layer>& layers) {
    for (Layer& layer : layers) {
      layer.rate = 0;
      stop_dropping(layer.layers);
      stop_dropping(layer.shortcut);
    }
  };
  for (int seed = 0; seed < 2 * kCases; ++seed) {
    Case test_case = reference::random_case(seed);
    stop_dropping(test_case.model.layers);
    test_case.model.layers.push_back({.type = LayerType::kDense, .outputs = test_case.classes});
    test_case.model.label_smoothing = 0;
    test_case.model.loss = Loss::kMse;
    const CaseLearner frozen(test_case, options_for(test_case, 1 + seed % 3), /*freezes=*/true);
    const Batch& batch = frozen.steps.front().batch;
    std::vector<float> outputs(batch.rows.size() * test_case.classes);
    frozen.learner->infer(test_case.data, batch.rows, outputs);
    double expected = 0;
    for (int i = 0; i < std::ssize(outputs); ++i) {
      const bool is_label =
          test_case.data.labels[batch.rows[i / test_case.classes]] == i % test_case.classes;
      expected +=
          std::pow(outputs[i] - (is_label ? 1 : 0), 2) / static_cast<double>(outputs.size());
    }
    EXPECT_NEAR(frozen.learner->train(frozen.steps).front().mean_loss(), expected,
                1e-4 * (1 + expected))
        << seed;

    const Tensors start = reference::random_tensors(test_case);
    for (const auto& [name, tensor] : frozen.weights()) {
      if (!frozen.network.is_of_last_layer(name)) {
        EXPECT_EQ(tensor, start.at(name)) << seed << " " << name;
      }
    }
    EXPECT_EQ(frozen.gradients().size(), 2);
    EXPECT_NE(frozen.weights(), start) << seed;
  }
}

/// Two learners, each on its own thread, that sum their statistics.
class Peers {
 public:
  class Link : public Reducer {
   public:
    Link(Peers& peers, int rank, std::span<float> gradients)
        : announced(gradients.size()), peers_(peers), rank_(rank), gradients_(gradients) {}

    void sum(std::span<double> values) override {
      peers_.offered_[rank_].assign(values.begin(), values.end());
      peers_.meeting_.arrive_and_wait();
      for (size_t i = 0; i < values.size(); ++i) values[i] += peers_.offered_[1 - rank_][i];
      peers_.meeting_.arrive_and_wait();
    }

    void ready(std::span<float> bucket) override {
      for (const float& value : bucket) {
        announced[&value - gradients_.data()].push_back(value);
      }
    }

    /// For each gradient, its value whenever a bucket held it.
    std::vector<std::vector<float>> announced;

   private:
    Peers& peers_;
    int rank_;
    std::span<float> gradients_;
  };

 private:
  std::barrier<> meeting_{2};
  std::array<std::vector<double>, 2> offered_;
};

/// Runs rows `begin` to `end` of the first step as peer `rank`, and returns its gradients.
std::vector<float> peer_gradients(const Case& test_case, Peers& peers, int rank, size_t begin,
                                  size_t end) {
  const CaseLearner peer(test_case, options_for(test_case, 2));
  Batch part = peer.steps.front().batch;
  part.rows = part.rows.subspan(begin, end - begin);
  part.position += static_cast<int64_t>(begin);
  const std::span<float> gradients = peer.learner->gradients();
  Peers::Link link(peers, rank, gradients);
  peer.learner->gradient(part, &link);

  size_t announced_once_and_final = 0;
  for (size_t i = 0; i < gradients.size(); ++i) {
    announced_once_and_final += link.announced[i] == std::vector{gradients[i]} ? 1 : 0;
  }
  EXPECT_EQ(announced_once_and_final, gradients.size());
  return {gradients.begin(), gradients.end()};
}

TEST(CpuLearner, PeersGradientsAddUpToOneLearnersEvenIfOneHasNoSamples) {
  for (int seed = 0; seed < kCases; ++seed) {
    const Case test_case = reference::random_case(seed);
    const size_t size = test_case.steps.front().rows.size();
    const size_t cut = seed % 5 == 0 ? 0 : size / 3;
    Peers peers;
    std::vector<float> first;
    std::thread other([&] { first = peer_gradients(test_case, peers, 0, 0, cut); });
    const std::vector<float> second = peer_gradients(test_case, peers, 1, cut, size);
    other.join();

    const CaseLearner alone(test_case, options_for(test_case, 1));
    alone.learner->gradient(alone.steps.front().batch, nullptr);
    const std::span<float> wanted = alone.learner->gradients();
    float largest = 0;
    float error = 0;
    for (size_t i = 0; i < wanted.size(); ++i) {
      largest = std::max(largest, std::abs(wanted[i]));
      error = std::max(error, std::abs(first[i] + second[i] - wanted[i]));
    }
    EXPECT_LE(error, 1e-4 * largest + 1e-7) << reference::describe(test_case);
  }
}

TEST(CpuLearner, PassesOnAReducersExceptionAndStaysUsable) {
  struct Broken : Reducer {
    void sum(std::span<double> /*values*/) override { throw RunError("the link is down"); }
    void ready(std::span<float> /*bucket*/) override {}
  } broken;
  const Case test_case = first_case_with(LayerType::kBatchNorm);
  const CaseLearner engine(test_case, options_for(test_case, 3));
  const Batch& batch = engine.steps.front().batch;
  const double loss = engine.learner->gradient(batch, nullptr).loss;
  EXPECT_THROW(engine.learner->gradient(batch, &broken), RunError);
  EXPECT_EQ(engine.learner->gradient(batch, nullptr).loss, loss);
}

CaseLearner plain_learner(const Case& test_case) {
  return {test_case, cpu::Options{.batch_size = test_case.batch_size}};
}

TEST(CpuLearner, LossIsExactForHugeLogitsAndShowsThoseThatAreNotFinite) {
  testing::expect_exact_or_unbounded_loss(plain_learner);
}

TEST(CpuLearner, SaysWhichClassItTookEachSampleFor) {
  testing::expect_right_guesses(
      [](const Case& test_case) { return CaseLearner(test_case, options_for(test_case, 2)); });
}

TEST(CpuLearner, BatchNormKeepsASmallVarianceBesideALargeMean) {
  testing::expect_small_variance_beside_large_mean(plain_learner);
}

TEST(CpuLearner, InfersTheSameBytesForOneSampleAsForManyAndSeesNewWeights) {
  for (int seed = 0; seed < kCases; ++seed) {
    const Case test_case = reference::random_case(seed);
    cpu::Options options = options_for(test_case, 3);
    options.batch_size = 0;
    const CaseLearner source(test_case, options);
    const auto learner = cpu::make_learner(source.network, test_case.preprocessing, options);
    const Rows rows(300, 0);
    std::vector<float> one(test_case.classes);
    std::vector<float> many(rows.size() * one.size());
    learner->infer(test_case.data, std::span(rows).first(1), one);

    learner->pack(source.weights(), learner->weights());
    learner->infer(test_case.data, std::span(rows).first(1), one);
    source.learner->infer(test_case.data, rows, many);
    EXPECT_THAT(std::span(many).last(one.size()), ::testing::ElementsAreArray(one)) << seed;
  }
}

TEST(CpuLearner, ProfileCountsTheProductsReallyDone) {
  const Case test_case = two_feature_case(
      {{.type = LayerType::kDense, .outputs = 5}, {.type = LayerType::kDense, .outputs = 2}},
      {1, 2, 3});
  const CaseLearner engine(test_case, {.batch_size = 3});
  std::map<std::string, double> flops;
  for (const OpProfile& op : engine.learner->profile(engine.steps)) flops[op.name] = op.flops;
  EXPECT_EQ(flops.at("forward 0 dense"), 3 * 2 * 5 * 2);
  EXPECT_EQ(flops.at("backward 1 dense"), 2 * 3 * 5 * 2 * 2);
  EXPECT_EQ(flops.at("backward 0 dense"), 3 * 2 * 5 * 2);  // The input needs no gradient.
}

TEST(CpuPlan, SizesAModelFarTooLargeToAllocate) {
  const Network network =
      resolve_network({.layers = {{.type = LayerType::kDense, .outputs = 1'000'000},
                                  {.type = LayerType::kDense, .outputs = 1'000'000},
                                  {.type = LayerType::kDense, .outputs = 2}}},
                      Shape::features(2), 2);
  EXPECT_NEAR(cpu::summarise_plan(network, {.batch_size = 8}).memory_bytes, 8e12, 1e11);
}

TEST(CpuPlan, KeepsATinyStepOnOneThread) {
  const Network network = resolve_network({.layers = {{.type = LayerType::kDense, .outputs = 3}}},
                                          Shape::features(100), 3);
  EXPECT_EQ(cpu::summarise_plan(network, {.threads = 8, .batch_size = 4}).threads, 1);
  EXPECT_EQ(cpu::summarise_plan(network, {.threads = 8, .batch_size = 4096}).threads, 8);
}

TEST(CpuTarget, NamesTheAvailableOnesWhenAskedForAnother) {
  EXPECT_THAT(testing::input_error_of([] { cpu::use_vector_target("mmx"); }),
              HasSubstr(cpu::vector_targets().front()));
}

TEST(CpuLearner, AWideLayerTakesABatchOfSeveralChunks) {
  std::vector<float> inputs(700);
  for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = std::sin(static_cast<float>(i));
  const Case test_case = two_feature_case({{.type = LayerType::kDense, .outputs = 400},
                                           {.type = LayerType::kTanh},
                                           {.type = LayerType::kDense, .outputs = 2}},
                                          inputs);
  const CaseLearner wide(test_case,
                         {.threads = 2, .batch_size = 700, .tuning = {.wide_weights = 1}});
  wide.learner->gradient(wide.steps.front().batch, nullptr);

  const reference::Trainer trainer(test_case.model, test_case.optimizer, test_case.input(),
                                   reference::widen(reference::random_tensors(test_case)));
  const reference::Arrays wanted = trainer.gradient(test_case.batch(test_case.steps[0])).gradients;
  for (const auto& [name, values] : reference::widen(wide.gradients())) {
    EXPECT_THAT(values, ::testing::Pointwise(::testing::DoubleNear(1e-5), wanted.at(name))) << name;
  }
}

}  // namespace
}  // namespace paceline
