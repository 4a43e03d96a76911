#pragma once

#include <cmath>
#include <numbers>

#include "cuda/kernels/values.h"
#include "graph/graph.h"

namespace paceline::cuda {

PACELINE_ELEMENTWISE float normal_distribution(float x) {
  return 0.5F * std::erfc(-x / std::numbers::sqrt2_v<float>);
}

/// Each passes a NaN on.
PACELINE_ELEMENTWISE float activated(Activation activation, float x) {
  if (activation == Activation::kRelu) return x < 0 ? 0 : x;
  if (activation == Activation::kNone) return x;
  if (activation == Activation::kTanh) return std::tanh(x);
  if (activation == Activation::kSigmoid) return 1 / (1 + std::exp(-x));
  return x * normal_distribution(x);
}

/// The gradient ahead of the activation. `known` is GELU's input, or any other's output.
PACELINE_ELEMENTWISE float passed_back(Activation activation, float known, float gradient) {
  constexpr float kPeakDensity = std::numbers::inv_sqrtpi_v<float> / std::numbers::sqrt2_v<float>;
  if (activation == Activation::kRelu) return known > 0 ? gradient : 0;
  if (activation == Activation::kNone) return gradient;
  if (activation == Activation::kTanh) return gradient * (1 - known * known);
  if (activation == Activation::kSigmoid) return gradient * known * (1 - known);
  return gradient *
         (normal_distribution(known) + known * kPeakDensity * std::exp(-0.5F * known * known));
}

PACELINE_ELEMENTWISE Quad activated(Activation activation, const Quad& x) {
  return quad_of([&](int i) { return activated(activation, x[i]); });
}

PACELINE_ELEMENTWISE Quad passed_back(Activation activation, const Quad& known,
                                      const Quad& gradient) {
  return quad_of([&](int i) { return passed_back(activation, known[i], gradient[i]); });
}

}  // namespace paceline::cuda
