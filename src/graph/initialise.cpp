#include "graph/initialise.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/random.h"

namespace paceline {
namespace {

void fill_uniform(std::vector<float>& values, RandomKey key, double bound) {
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = static_cast<float>((2 * key.uniform(i) - 1) * bound);
  }
}

/// Box and Muller's transform, which makes two values of two uniform ones.
void fill_normal(std::vector<float>& values, RandomKey key, double variance) {
  for (size_t i = 0; i < values.size(); i += 2) {
    const float radius = std::sqrt(static_cast<float>(-2 * variance) *
                                   std::log(static_cast<float>(1 - key.uniform(i))));
    const auto angle = static_cast<float>(2 * std::numbers::pi * key.uniform(i + 1));
    values[i] = radius * std::cos(angle);
    if (i + 1 < values.size()) values[i + 1] = radius * std::sin(angle);
  }
}

std::vector<float> initial_values(const Parameter& parameter, Initialiser init, RandomKey key) {
  const Role role = parameter.role;
  std::vector<float> values(parameter.size(),
                            role == Role::kScale || role == Role::kRunningVariance ? 1 : 0);
  const auto fan_in = static_cast<double>(parameter.fan_in);
  if (init == Initialiser::kPytorch) {
    if (role == Role::kWeight || role == Role::kBias) {
      fill_uniform(values, key, 1 / std::sqrt(fan_in));
    }
  } else if (role == Role::kWeight) {
    fill_normal(values, key, (init == Initialiser::kHeNormal ? 2 : 1) / fan_in);
  }
  return values;
}

}  // namespace

Tensors initial_weights(const Network& network, int64_t seed) {
  const RandomKey key(seed, RandomUse::kInitialise);
  Tensors tensors;
  for (size_t index = 0; index < network.parameters.size(); ++index) {
    const Parameter& parameter = network.parameters[index];
    tensors[parameter.name] = {parameter.shape,
                               initial_values(parameter, network.model.init, key / index)};
  }
  return tensors;
}

}  // namespace paceline
