// Compiles the kernels once for each instruction set: foreach_target.h includes this file again.

#include "cpu/kernels/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/kernels.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#undef PACELINE_TARGET_NAME
#undef PACELINE_VECTOR_REGISTERS
#undef PACELINE_PAIRS
#define PACELINE_PAIRS (HWY_TARGET == HWY_AVX3 ? PACELINE_AVX512_PAIRS : PACELINE_NO_PAIRS)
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

#if HWY_ARCH_X86
namespace {

// Highway could tell, but merely loading its library takes milliseconds to calibrate a timer.
bool has_avx2() {
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
         __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
}

bool has_avx512() {
  return has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
         __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
}

Kernels avx512_kernels() {
  Kernels kernels = N_AVX3::kKernels;
  // Intel's processors have the bf16 instruction too, but run it at half the speed of fp32.
  if (!__builtin_cpu_supports("avx512bf16") || !__builtin_cpu_is("amd")) {
    kernels.pair_rows = nullptr;
  }
  return kernels;
}

}  // namespace
#endif

std::vector<const Kernels*> supported_kernels() {
  std::vector<const Kernels*> tables;
#if HWY_ARCH_X86
  static const Kernels kAvx512 = avx512_kernels();
  if (has_avx512()) tables.push_back(&kAvx512);
  if (has_avx2()) tables.push_back(&N_AVX2::kKernels);
#endif
  tables.push_back(&HWY_STATIC_DISPATCH(kKernels));
  return tables;
}

}  // namespace paceline::cpu
#endif
