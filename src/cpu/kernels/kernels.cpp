// Compiles the kernels once for each instruction set: foreach_target.h includes this file again.

#include "cpu/kernels/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/kernels.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#undef PACELINE_TARGET_NAME
#undef PACELINE_VECTOR_REGISTERS
#if HWY_TARGET == HWY_AVX3
#define PACELINE_TARGET_NAME "avx512"
#define PACELINE_VECTOR_REGISTERS 32
#elif HWY_TARGET == HWY_AVX2
#define PACELINE_TARGET_NAME "avx2"
#define PACELINE_VECTOR_REGISTERS 16
#elif HWY_TARGET == HWY_SSSE3
#define PACELINE_TARGET_NAME "ssse3"
#define PACELINE_VECTOR_REGISTERS 16
#else
#define PACELINE_TARGET_NAME "neon"
#define PACELINE_VECTOR_REGISTERS 32
#endif

#include "cpu/kernels/table-inl.h"

#if HWY_ONCE
namespace paceline::cpu {

std::vector<const Kernels*> supported_kernels() {
  std::vector<const Kernels*> tables;
#if HWY_ARCH_X86
  const int64_t supported = hwy::SupportedTargets();
  if ((supported & HWY_AVX3) != 0) tables.push_back(&N_AVX3::kKernels);
  if ((supported & HWY_AVX2) != 0) tables.push_back(&N_AVX2::kKernels);
#endif
  tables.push_back(&HWY_STATIC_DISPATCH(kKernels));
  return tables;
}

}  // namespace paceline::cpu
#endif
