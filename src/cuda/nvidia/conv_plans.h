#pragma once

#include <functional>
#include <variant>

#include "cuda/card.h"
#include "cuda/nvidia/descriptor.h"

namespace paceline::cuda::nvidia {

/// By which cuDNN knows that array.
inline int64_t id_of(Operand operand) {
  return static_cast<int64_t>(operand) + 1;
}

/// A Convolution as cuDNN's operation, whose shapes it has checked.
Descriptor describe(const Convolution& convolution);

/// What plans are for: a handle's card, or one that is known only by its properties.
using PlanTarget = std::variant<cudnnHandle_t, Descriptor>;

using Attempt = std::function<cudnnStatus_t(const Descriptor& plan, int64_t workspace_bytes)>;

/// Offers `attempt` the acceptable plans, the best first, and returns whether it took one. They
/// come from heuristics and not from timing, so that the choice repeats. Throws RunError if none
/// works and cuDNN has given any reason other than lack of support.
bool try_plans(const Convolution& convolution, const PlanTarget& target, const Attempt& attempt);

}  // namespace paceline::cuda::nvidia
