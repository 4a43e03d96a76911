#pragma once

/// Marks per-element logic that every back end shares. It is always inlined, so that a CPU
/// kernel's loop over it is vectorised for that kernel's instruction set.
#ifdef __CUDACC__
#define PACELINE_ELEMENTWISE __host__ __device__ __forceinline__
#else
#define PACELINE_ELEMENTWISE inline __attribute__((always_inline))
#endif

/// The same for a lambda within it.
#define PACELINE_INLINED __attribute__((always_inline))
