#pragma once

#include "cpu/kernels/kernels.h"

namespace paceline::testing {

/// The product's kernels with AVX-512's 16 lanes and 32 registers, in plain C++. Layouts, tiles and
/// blocks all depend on those two numbers, and this checks them on any processor.
const cpu::Kernels& emulated_avx512_kernels();

}  // namespace paceline::testing
