#pragma once

#include <cstdint>
#include <span>

#include "data/dataset.h"
#include "recipe/settings.h"

namespace paceline {

/// The rows of one epoch in the order of training: as many as `rows`, and drawn from them.
/// `labels` are those of the whole Dataset. It depends on nothing but its arguments, so every
/// worker, and a resumed run, gets the same order.
Rows epoch_order(SamplerType sampler, uint64_t seed, int64_t epoch, std::span<const uint32_t> rows,
                 std::span<const int32_t> labels);

}  // namespace paceline
