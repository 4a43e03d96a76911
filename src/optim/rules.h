#pragma once

#include <cmath>
#include <cstddef>

#include "base/portable.h"
#include "recipe/settings.h"

namespace paceline {

/// One step's update, the same for every element.
struct Update {
  OptimizerType type = OptimizerType::kSgd;
  /// Includes Adam's correction of the first moment.
  float rate = 0;
  /// Weight decay as part of the gradient, and (AdamW) as a factor on the weight.
  float decay = 0;
  float shrink = 1;
  /// How much of the old first and second moment stays, and how much of the new value enters.
  float first_keep = 0;
  float first_gain = 1;
  float second_keep = 0;
  float second_gain = 1;
  /// Adam's correction of the second moment's root.
  float second_correction = 1;
  float eps = 0;
  bool nesterov = false;
  /// The optimizer's state, laid out like the weights. Null where the rule has none.
  float* first = nullptr;
  float* second = nullptr;
};

// Each rule moves weight number `i`, given its gradient with the decay already added.

struct PlainSgdRule {
  PACELINE_ELEMENTWISE static float step(const Update& u, size_t /*i*/, float gradient) {
    return u.rate * gradient;
  }
};

struct MomentumRule {
  PACELINE_ELEMENTWISE static float step(const Update& u, size_t i, float gradient) {
    const float velocity = u.first_keep * u.first[i] + gradient;
    u.first[i] = velocity;
    return u.rate * (u.nesterov ? gradient + u.first_keep * velocity : velocity);
  }
};

struct AdamRule {
  PACELINE_ELEMENTWISE static float step(const Update& u, size_t i, float gradient) {
    const float mean = u.first_keep * u.first[i] + u.first_gain * gradient;
    const float square = u.second_keep * u.second[i] + u.second_gain * gradient * gradient;
    u.first[i] = mean;
    u.second[i] = square;
    return u.rate * mean / (std::sqrt(square) * u.second_correction + u.eps);
  }
};

struct AdagradRule {
  PACELINE_ELEMENTWISE static float step(const Update& u, size_t i, float gradient) {
    const float squares = u.first[i] + gradient * gradient;
    u.first[i] = squares;
    return u.rate * gradient / (std::sqrt(squares) + u.eps);
  }
};

struct AdadeltaRule {
  PACELINE_ELEMENTWISE static float step(const Update& u, size_t i, float gradient) {
    const float square = u.second_keep * u.first[i] + u.second_gain * gradient * gradient;
    const float move = gradient * std::sqrt((u.second[i] + u.eps) / (square + u.eps));
    u.first[i] = square;
    u.second[i] = u.second_keep * u.second[i] + u.second_gain * move * move;
    return u.rate * move;
  }
};

template <class Rule>
PACELINE_ELEMENTWISE float updated_weight(const Update& u, size_t i, float weight, float gradient) {
  return u.shrink * weight - Rule::step(u, i, gradient + u.decay * weight);
}

template <class Rule>
PACELINE_ELEMENTWISE void update_each(Update u, float* __restrict weights,
                                      const float* __restrict gradients, size_t begin,
                                      size_t count) {
  // Zero lanes that pad a tensor would give 0 / 0.
  u.eps = u.eps > 0 ? u.eps : 1e-30F;
  for (size_t i = 0; i < count; ++i) {
    weights[begin + i] = updated_weight<Rule>(u, begin + i, weights[begin + i], gradients[i]);
  }
}

/// Updates `count` weights from number `begin` on. `gradients` starts at the first of them.
PACELINE_ELEMENTWISE void update_range(const Update& u, float* weights, const float* gradients,
                                       size_t begin, size_t count) {
  switch (u.type) {
    case OptimizerType::kSgd:
      if (u.first == nullptr) return update_each<PlainSgdRule>(u, weights, gradients, begin, count);
      return update_each<MomentumRule>(u, weights, gradients, begin, count);
    case OptimizerType::kAdam:
    case OptimizerType::kAdamW:
      return update_each<AdamRule>(u, weights, gradients, begin, count);
    case OptimizerType::kAdagrad:
      return update_each<AdagradRule>(u, weights, gradients, begin, count);
    case OptimizerType::kAdadelta:
      return update_each<AdadeltaRule>(u, weights, gradients, begin, count);
  }
}

}  // namespace paceline
