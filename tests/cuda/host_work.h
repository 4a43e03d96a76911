#pragma once

#include "cuda/card.h"

// What a HostCard computes: the product's own kernel bodies, and the libraries by their formulas.

namespace paceline::testing {

void run_kernel(const cuda::Kernel& kernel, const cuda::Cut& cut, bool backwards);

/// Their results are multiplied by `factor`.
void run_product(const cuda::Product& product, const void* a, const void* b, void* c,
                 double factor);
void run_convolution(const cuda::Convolution& convolution, const cuda::Operands& operands,
                     double factor);

}  // namespace paceline::testing
