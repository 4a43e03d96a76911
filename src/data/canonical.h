#pragma once

#include <optional>
#include <span>

#include "data/augment.h"
#include "data/dataset.h"
#include "data/preprocessing.h"

namespace paceline {

/// Writes a sample as a net takes it, in channel, row, column order. The back ends have kernels
/// that do this in their own layouts.
void read_canonical(const Dataset& data, int64_t row, const Preprocessing& preprocessing,
                    const std::optional<Distortion>& distortion, std::span<float> input);

}  // namespace paceline
