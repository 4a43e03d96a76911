#pragma once

#include <cmath>
#include <numbers>

#include "cuda/kernels/values.h"
#include "graph/graph.h"

namespace paceline::cuda {

PACELINE_ELEMENTWISE float normal_distribution(float x) {
  return 0.5F * std::erfc(-x / std::numbers::sqrt2_v<float>);
}

// Only the monotonic ones can be fused into a conv, whose kernels are spared GELU's long code.

/// Each passes a NaN on.
PACELINE_ELEMENTWISE Quad monotonic(Activation activation, const Quad& x) {
  if (activation == Activation::kNone) return x;
  if (activation == Activation::kRelu) return quad_of([&](int i) { return x[i] < 0 ? 0 : x[i]; });
  if (activation == Activation::kTanh) return quad_of([&](int i) { return std::tanh(x[i]); });
  return quad_of([&](int i) { return 1 / (1 + std::exp(-x[i])); });
}

/// The gradient ahead of the activation, from its output. It has no branch.
PACELINE_ELEMENTWISE float monotonic_back(Activation activation, float y, float gradient) {
  const float curved = activation == Activation::kTanh ? 1 - y * y : y * (1 - y);
  const float straight = activation == Activation::kRelu && !(y > 0) ? 0 : gradient;
  const bool is_curved = activation == Activation::kTanh || activation == Activation::kSigmoid;
  return is_curved ? gradient * curved : straight;
}

PACELINE_ELEMENTWISE Quad monotonic_back(Activation activation, const Quad& y,
                                         const Quad& gradient) {
  return quad_of([&](int i) { return monotonic_back(activation, y[i], gradient[i]); });
}

PACELINE_ELEMENTWISE Quad activated(Activation activation, const Quad& x) {
  if (activation != Activation::kGelu) return monotonic(activation, x);
  return quad_of([&](int i) { return x[i] * normal_distribution(x[i]); });
}

/// `known` is GELU's input, or any other's output.
PACELINE_ELEMENTWISE Quad passed_back(Activation activation, const Quad& known,
                                      const Quad& gradient) {
  constexpr float kPeakDensity = std::numbers::inv_sqrtpi_v<float> / std::numbers::sqrt2_v<float>;
  if (activation != Activation::kGelu) return monotonic_back(activation, known, gradient);
  return quad_of([&](int i) {
    const float x = known[i];
    return gradient[i] * (normal_distribution(x) + x * kPeakDensity * std::exp(-0.5F * x * x));
  });
}

}  // namespace paceline::cuda
