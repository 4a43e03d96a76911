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

/// As in TensorFlow: a value beyond two deviations is drawn again.
void fill_truncated_normal(std::vector<float>& values, RandomKey key) {
  fill_normal(values, key, 1);
  std::vector<float> spare(1);
  for (size_t i = 0; i < values.size(); ++i) {
    for (uint64_t attempt = 0; std::abs(values[i]) > 2; ++attempt) {
      fill_normal(spare, key / i / attempt, 1);
      values[i] = spare[0];
    }
  }
}

void fill_unscaled(std::vector<float>& values, const Parameter& parameter, RandomKey key) {
  using enum InitialiserType;
  const auto fan_in = static_cast<double>(parameter.fan_in);
  const auto fans = static_cast<double>(parameter.fan_in + parameter.fan_out);
  switch (parameter.init.type) {
    case kPytorch:
      return fill_uniform(values, key, 1 / std::sqrt(fan_in));
    case kLecunNormal:
      return fill_normal(values, key, 1 / fan_in);
    case kLecunUniform:
      return fill_uniform(values, key, std::sqrt(3 / fan_in));
    case kHeNormal:
      return fill_normal(values, key, 2 / fan_in);
    case kHeUniform:
      return fill_uniform(values, key, std::sqrt(6 / fan_in));
    case kGlorotNormal:
      return fill_normal(values, key, 2 / fans);
    case kGlorotUniform:
      return fill_uniform(values, key, std::sqrt(6 / fans));
    case kNormal:
      return fill_normal(values, key, 1);
    case kTruncatedNormal:
      return fill_truncated_normal(values, key);
    case kUniform:
      return fill_uniform(values, key, 1);
    case kZeros:
      return;
    case kConstant:
      return std::fill(values.begin(), values.end(), 1);
  }
}

std::vector<float> initial_values(const Parameter& parameter, RandomKey key) {
  std::vector<float> values(parameter.size());
  fill_unscaled(values, parameter, key);
  for (float& value : values) value *= static_cast<float>(parameter.init.scale);
  return values;
}

}  // namespace

Tensors initial_weights(const Network& network, int64_t seed) {
  const RandomKey key(seed, RandomUse::kInitialise);
  Tensors tensors;
  for (size_t index = 0; index < network.parameters.size(); ++index) {
    const Parameter& parameter = network.parameters[index];
    tensors[parameter.name] = {parameter.shape, initial_values(parameter, key / index)};
  }
  return tensors;
}

}  // namespace paceline
