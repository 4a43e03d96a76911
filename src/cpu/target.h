#pragma once

#include "cpu/kernels/kernels.h"

namespace paceline::cpu {

/// The kernels that new learners use.
const Kernels& chosen_kernels();

/// `kernels` must outlive those learners.
void choose_kernels(const Kernels& kernels);

}  // namespace paceline::cpu
