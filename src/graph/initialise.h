#pragma once

#include <cstdint>

#include "base/tensor.h"
#include "graph/network.h"

namespace paceline {

/// Every parameter's starting value, as a function of the seed alone.
Tensors initial_weights(const Network& network, int64_t seed);

}  // namespace paceline
