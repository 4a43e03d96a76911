#pragma once

#include <cstdint>
#include <vector>

#include "base/shape.h"
#include "recipe/settings.h"
#include "reference/dice.h"

namespace paceline::reference {

/// A net that fits `input`, gives `classes` values and has trainable tensors. All but its last few
/// layers together take at most `budget` multiply-adds a sample.
std::vector<Layer> random_layers(Dice& dice, Shape input, int classes, int64_t budget);

}  // namespace paceline::reference
