#include "cpu/emulated_kernels.h"

#include "cpu/emulated_highway.h"

#define PACELINE_TARGET_NAME "emulated avx512"
#define PACELINE_VECTOR_REGISTERS 32
#define PACELINE_PAIRS PACELINE_EMULATED_PAIRS
#include "cpu/kernels/table-inl.h"

namespace paceline::testing {

const cpu::Kernels& emulated_avx512_kernels() {
  return cpu::HWY_NAMESPACE::kKernels;
}

}  // namespace paceline::testing
