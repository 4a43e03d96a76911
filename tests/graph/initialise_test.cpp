#include "graph/initialise.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "recipe/recipe.h"

namespace paceline {
namespace {

using ::testing::Each;

/// A conv with a fan-in of 16 * 25 = 400 and a fan-out of 64 * 25 = 1600.
Tensors start_of(const std::string& model_keys, const std::string& layer_keys = "") {
  const std::string model =
      model_keys + "\nlayers = [{ type = 'conv', filters = 64, kernel = 5" + layer_keys + " }]";
  return initial_weights(resolve_network(parse_model(model, "test"), {16, 5, 5}, 64), 0);
}

double largest_of(const Tensor& tensor) {
  return std::abs(std::ranges::max(tensor.values, {}, [](float value) { return std::abs(value); }));
}

double deviation_of(const Tensor& tensor) {
  double squares = 0;
  for (const double value : tensor.values) squares += value * value;
  return std::sqrt(squares / static_cast<double>(tensor.values.size()));
}

TEST(Initialisers, UniformOnesFillTheirBounds) {
  const std::pair<std::string, double> cases[] = {{"'pytorch'", 0.05},
                                                  {"'lecun_uniform'", std::sqrt(3.0 / 400)},
                                                  {"'he_uniform'", std::sqrt(6.0 / 400)},
                                                  {"'glorot_uniform'", std::sqrt(6.0 / 2000)},
                                                  {"{ type = 'uniform', scale = 0.3 }", 0.3}};
  for (const auto& [init, bound] : cases) {
    const Tensor weights = start_of("init = " + init).at("0.weight");
    EXPECT_NEAR(largest_of(weights) / bound, 0.9995, 0.00051) << init;
    EXPECT_NEAR(deviation_of(weights) / bound, 1 / std::sqrt(3), 0.01) << init;
  }
}

TEST(Initialisers, NormalOnesHaveTheirDeviationAndTails) {
  const std::pair<std::string, double> cases[] = {{"'lecun_normal'", 0.05},
                                                  {"'he_normal'", std::sqrt(2.0 / 400)},
                                                  {"'glorot_normal'", std::sqrt(2.0 / 2000)},
                                                  {"{ type = 'normal', scale = 0.01 }", 0.01}};
  for (const auto& [init, deviation] : cases) {
    const Tensor weights = start_of("init = " + init).at("0.weight");
    EXPECT_NEAR(deviation_of(weights) / deviation, 1, 0.02) << init;
    EXPECT_GT(largest_of(weights) / deviation, 3.3) << init;
  }
}

TEST(Initialisers, TheTruncatedNormalDrawsAgainBeyondTwoDeviations) {
  const Tensor weights = start_of("init = 'truncated_normal'").at("0.weight");
  EXPECT_NEAR(largest_of(weights), 1.995, 0.005);
  // Cutting values off at 2 would give 0.96.
  EXPECT_NEAR(deviation_of(weights), 0.8796, 0.015);
}

TEST(Initialisers, BiasesAreZeroExceptUnderPyTorchsOrWhenGiven) {
  EXPECT_NEAR(largest_of(start_of("").at("0.bias")), 0.047, 0.003);
  EXPECT_THAT(start_of("init = 'he_normal'").at("0.bias").values, Each(0));
  EXPECT_THAT(start_of("", ", init = 'he_normal'").at("0.bias").values, Each(0));
  EXPECT_THAT(start_of("bias_init = 0.25").at("0.bias").values, Each(0.25));
}

TEST(Initialisers, ALayersOwnReplaceTheModels) {
  const Tensors tensors = start_of("init = 1\nbias_init = 2", ", init = 'zeros', bias_init = -3");
  EXPECT_THAT(tensors.at("0.weight").values, Each(0));
  EXPECT_THAT(tensors.at("0.bias").values, Each(-3));
}

}  // namespace
}  // namespace paceline
