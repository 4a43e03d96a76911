#include "graph/graph.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

#include "graph/initialise.h"
#include "graph/memory_plan.h"
#include "graph/phases.h"
#include "graph/recompute.h"
#include "support/input_error.h"

namespace paceline {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

Layer conv(int filters, int kernel, int padding = 0) {
  return {.type = LayerType::kConv,
          .outputs = filters,
          .window = {kernel, kernel},
          .padding = {padding, padding}};
}
Layer dense(int units) {
  return {.type = LayerType::kDense, .outputs = units};
}
Layer max_pool(int size, int stride) {
  return {.type = LayerType::kMaxPool, .window = {size, size}, .stride = {stride, stride}};
}
Layer residual(std::vector<Layer> layers) {
  return {.type = LayerType::kResidual, .layers = std::move(layers)};
}
Layer plain(LayerType type) {
  return {.type = type};
}
Layer relu() {
  return plain(LayerType::kRelu);
}

Network resolve(std::vector<Layer> layers, Initialiser init = {}) {
  return resolve_network({.init = init, .layers = std::move(layers)}, {3, 12, 12}, 10);
}

std::string error_of(const std::vector<Layer>& layers) {
  return testing::input_error_of([&] { resolve(layers); });
}

template <class Items>
std::vector<std::string> names_of(const Items& items) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const auto& item : items) names.push_back(item.name);
  return names;
}

TEST(Network, NamesTensorsAsPytorchDoesAndCountsAnInsertedFlatten) {
  const Network network = resolve({residual({conv(3, 3, 1)}), dense(10)});
  EXPECT_THAT(names_of(network.parameters),
              ElementsAre("0.layers.0.weight", "0.layers.0.bias", "2.weight", "2.bias"));
  EXPECT_EQ(network.model.layers[1].type, LayerType::kFlatten);
  EXPECT_THAT(network.parameters[2].shape, ElementsAre(10, 432));
  EXPECT_EQ(network.trainable_values(), 81 + 3 + 4320 + 10);
  EXPECT_EQ(network.multiply_adds(), 144 * 81 + 4320);
}

TEST(Network, SaysWhereAndWhyShapesDoNotFit) {
  Layer large = conv(4, 13);
  large.origin = "net.toml:7";
  EXPECT_EQ(error_of({large, dense(10)}),
            "net.toml:7: layer 0 (conv) has a 13x13 window, but its input is only 12x12 pixels");
  EXPECT_THAT(error_of({dense(5), max_pool(2, 2)}), HasSubstr("layer 2 (max_pool) needs an image"));
  EXPECT_THAT(error_of({residual({conv(8, 3)}), dense(10)}),
              AllOf(HasSubstr("8x10x10"), HasSubstr("3x12x12"), HasSubstr("`shortcut`")));
  EXPECT_THAT(error_of({dense(9)}), AllOf(HasSubstr("9 values"), HasSubstr("10 classes")));
  EXPECT_THAT(error_of({conv(10, 3)}), HasSubstr("10x10x10 values"));
  EXPECT_THAT(error_of({conv(1, 1, 1'000'000'000), dense(10)}), HasSubstr("the limit is"));
  EXPECT_THAT(error_of({}), HasSubstr("no layers"));
}

TEST(Network, BatchNormOverSinglePixelsNeedsTwoSamples) {
  EXPECT_EQ(resolve({plain(LayerType::kBatchNorm), dense(10)}).smallest_training_batch(), 1);
  EXPECT_EQ(resolve({dense(10), plain(LayerType::kBatchNorm)}).smallest_training_batch(), 2);
}

double mean_square(const Tensor& tensor) {
  double sum = 0;
  for (const float value : tensor.values) sum += value * value;
  return sum / static_cast<double>(tensor.values.size());
}

TEST(InitialWeights, HaveTheInitialisersVariance) {
  const std::vector<Layer> layers{dense(100), plain(LayerType::kBatchNorm), dense(10)};
  const Tensors uniform = initial_weights(resolve(layers), 0);
  EXPECT_NEAR(mean_square(uniform.at("1.weight")) * 432, 1.0 / 3, 0.01);
  EXPECT_NEAR(mean_square(uniform.at("1.bias")) * 432, 1.0 / 3, 0.1);
  EXPECT_THAT(uniform.at("2.weight").values, Each(1));
  EXPECT_THAT(uniform.at("2.running_mean").values, Each(0));
  EXPECT_THAT(uniform.at("2.running_var").values, Each(1));
}

TEST(InitialWeights, FollowFromTheSeed) {
  const Network network = resolve({dense(10)});
  EXPECT_TRUE(initial_weights(network, 1) == initial_weights(network, 1));
  EXPECT_FALSE(initial_weights(network, 1) == initial_weights(network, 2));
}

TEST(Graph, FusesPoolsAndActivationsInEitherOrder) {
  const Network network = resolve({conv(4, 3), relu(), max_pool(2, 2), conv(4, 2), max_pool(2, 2),
                                   relu(), plain(LayerType::kDropout), dense(10)});
  EXPECT_THAT(names_of(build_graph(network, Mode::kTraining)),
              ElementsAre("input", "0 conv+relu+max_pool", "3 conv+max_pool+relu", "6 dropout",
                          "8 dense", "loss"));
  EXPECT_EQ(build_graph(network, Mode::kInference).size(), 5);
}

TEST(Graph, FusesNeitherIntoAResidualsInputNorAPoolThatOverlaps) {
  const Network network =
      resolve({conv(4, 3), residual({relu()}), conv(4, 3), max_pool(3, 2), dense(10)});
  EXPECT_THAT(names_of(build_graph(network, Mode::kTraining)),
              ElementsAre("input", "0 conv", "1.layers.0 relu", "1 residual", "2 conv",
                          "3 max_pool", "5 dense", "loss"));
}

TEST(Graph, PoolsAheadOfABatchNormUnlessGeluIsBetween) {
  const Layer norm = plain(LayerType::kBatchNorm);
  const Graph graph = build_graph(resolve({norm, relu(), max_pool(3, 2), norm,
                                           plain(LayerType::kGelu), max_pool(2, 2), dense(10)}),
                                  Mode::kTraining);
  EXPECT_THAT(names_of(graph), ElementsAre("input", "2 max_pool", "0 batch_norm+relu",
                                           "3 batch_norm+gelu", "5 max_pool", "7 dense", "loss"));
  EXPECT_EQ(graph[2].inputs.back().node, 0);
}

std::vector<Split> splits_of(const Graph& graph, const std::vector<Sharing>& sharing) {
  std::vector<Split> splits;
  for (const Phase& phase : plan_phases(graph, sharing)) splits.push_back(phase.split);
  return splits;
}

TEST(Phases, EndAtBatchNormAndAtLayersSplitByColumns) {
  using enum Split;
  const Network network = resolve({conv(4, 3), plain(LayerType::kBatchNorm), dense(10)});
  const Graph graph = build_graph(network, Mode::kTraining);
  const std::vector<Sharing> wide{{}, {}, {}, {kColumns}, {}};
  EXPECT_THAT(splits_of(graph, wide), ElementsAre(kSamples, kColumns, kSamples, kColumns, kSamples,
                                                  kColumns, kSamples, kColumns, kSamples));
  EXPECT_THAT(splits_of(build_graph(network, Mode::kInference), std::vector<Sharing>(5)),
              ElementsAre(kSamples));
}

MemoryPlan memory_of(const Network& network, Mode mode) {
  const Graph graph = build_graph(network, mode);
  return plan_memory(graph, plan_phases(graph, std::vector<Sharing>(graph.size())),
                     [](int /*node*/, Array /*array*/) { return Footprint{100}; });
}

TEST(MemoryPlan, ReusesRegionsAndHoldsTheBatchOnlyAcrossPhases) {
  const Network chain = resolve({dense(10), dense(10), dense(10), dense(10), dense(10)});
  EXPECT_EQ(memory_of(chain, Mode::kInference).regions.size(), 2);

  const MemoryPlan plan =
      memory_of(resolve({dense(10), plain(LayerType::kBatchNorm), dense(10)}), Mode::kTraining);
  EXPECT_TRUE(plan.regions[plan.region_of(1, Array::kValue)].whole_batch);
  EXPECT_FALSE(plan.regions[plan.region_of(2, Array::kValue)].whole_batch);
  EXPECT_EQ(plan.region_of(0, Array::kGradient), -1);
}

TEST(MemoryPlan, HoldsNoBatchOfAValueThatIsRecomputed) {
  const Layer norm = plain(LayerType::kBatchNorm);
  const Graph graph = build_graph(resolve({dense(10), norm, dense(10), norm}), Mode::kTraining);
  std::vector<Phase> phases = plan_phases(graph, std::vector<Sharing>(graph.size()));
  const auto holds_batch = [&] {
    const MemoryPlan plan = plan_memory(graph, phases, [](int, Array) { return Footprint{100}; });
    return plan.regions[plan.region_of(2, Array::kValue)].whole_batch;
  };
  EXPECT_TRUE(holds_batch());
  recompute_batch_norms(graph, phases);
  EXPECT_FALSE(holds_batch());
}

}  // namespace
}  // namespace paceline
