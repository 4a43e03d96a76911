#pragma once

#include <cmath>
#include <cstddef>

#include "base/portable.h"
#include "recipe/settings.h"

namespace paceline {

/// A run of weights, from the end of the one before, with its own factors on rate and decay.
struct Group {
  size_t end = 0;
  float rate = 1;
  float decay = 1;

  /// As in PyTorch, its gradient then has no part in the length that is clipped.
  PACELINE_ELEMENTWISE bool frozen() const { return rate == 0; }
};

/// One step's update.
struct Update {
  OptimizerType type = OptimizerType::kSgd;
  /// Includes Adam's correction of the first moment.
  float rate = 0;
  /// Weight decay as part of the gradient, and (AdamW) as the share that a weight loses.
  float decay = 0;
  float shrink = 0;
  /// Unless 0, the longest that the whole gradient may be. See `clipped`.
  float clip_norm = 0;
  /// Each gradient is multiplied by the first, then kept within the second of zero.
  float gradient_scale = 1;
  float clip_value = INFINITY;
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
  /// They cover all weights. Null stands for factors of 1.
  const Group* groups = nullptr;
};

/// The update for a gradient with this sum of squares, as torch's clip_grad_norm_ would scale it.
PACELINE_ELEMENTWISE Update clipped(Update u, double squares) {
  const double scale = u.clip_norm / (std::sqrt(squares) + 1e-6);
  if (scale < 1) u.gradient_scale = static_cast<float>(scale);
  return u;
}

// Each rule moves weight number `i`, given its gradient with the decay already added.

struct PlainSgdRule {
  PACELINE_ELEMENTWISE static float step(const Update& u, size_t /*i*/, float gradient) {
    return u.rate * u.first_gain * gradient;
  }
};

struct MomentumRule {
  PACELINE_ELEMENTWISE static float step(const Update& u, size_t i, float gradient) {
    const float push = u.first_gain * gradient;
    const float velocity = u.first_keep * u.first[i] + push;
    u.first[i] = velocity;
    return u.rate * (u.nesterov ? push + u.first_keep * velocity : velocity);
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
  gradient *= u.gradient_scale;
  // In this form, a NaN is passed on.
  gradient = u.clip_value < gradient ? u.clip_value : gradient;
  gradient = -u.clip_value > gradient ? -u.clip_value : gradient;
  return (1 - u.shrink) * weight - Rule::step(u, i, gradient + u.decay * weight);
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

PACELINE_ELEMENTWISE void update_alike(const Update& u, float* weights, const float* gradients,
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

/// Cuts the weights from `begin` to `end` by group, and calls `action(group, begin, count)` for
/// each.
template <class Action>
PACELINE_ELEMENTWISE void for_each_group(const Update& u, size_t begin, size_t end,
                                         const Action& action) {
  const Group all{end};
  for (const Group* group = u.groups != nullptr ? u.groups : &all; begin < end; ++group) {
    if (group->end <= begin) continue;
    const size_t count = (group->end < end ? group->end : end) - begin;
    action(*group, begin, count);
    begin += count;
  }
}

PACELINE_ELEMENTWISE Update for_group(Update u, const Group& group) {
  u.rate *= group.rate;
  u.decay *= group.decay;
  u.shrink *= group.rate * group.decay;
  return u;
}

/// Updates `count` weights from number `begin` on. `gradients` starts at the first of them.
PACELINE_ELEMENTWISE void update_range(const Update& u, float* weights, const float* gradients,
                                       size_t begin, size_t count) {
  for_each_group(
      u, begin, begin + count, [&](const Group& group, size_t first, size_t size) PACELINE_INLINED {
        update_alike(for_group(u, group), weights, gradients + (first - begin), first, size);
      });
}

}  // namespace paceline
