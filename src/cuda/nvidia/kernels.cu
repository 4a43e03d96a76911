// The only device code that the host cannot run: a block of real threads.

#include "cuda/nvidia/kernels.h"

namespace paceline::cuda::nvidia {
namespace {

struct CardBlock {
  __device__ static int index() { return static_cast<int>(blockIdx.x); }

  template <class Action>
  __device__ __forceinline__ static void each(const Action& action) {
    action(static_cast<int>(threadIdx.x));
    __syncthreads();
  }

  /// As bytes, since shared memory takes no initialiser.
  template <class Value>
  __device__ __forceinline__ static Value* shared() {
    __shared__ __align__(16) unsigned char bytes[kBlockThreads * sizeof(Value)];
    return reinterpret_cast<Value*>(bytes);
  }

  /// The fences keep each block's writes ahead of its ticket, and the last one's reads behind.
  __device__ static bool is_last(unsigned* ticket, int count) {
    __syncthreads();
    bool last = false;
    if (threadIdx.x == 0) {
      const auto final_ticket = static_cast<unsigned>(count - 1);
      __threadfence();
      last = atomicInc(ticket, final_ticket) == final_ticket;  // Which wraps it round to 0.
      __threadfence();
    }
    return __syncthreads_or(last) != 0;
  }
};

template <class Body>
__global__ void __launch_bounds__(kBlockThreads)
    run_body(const __grid_constant__ Body body, const __grid_constant__ Cut cut) {
  run_block(CardBlock(), body, cut);
}

}  // namespace

cudaError_t launch_kernel(cudaStream_t stream, const Kernel& kernel, const Cut& cut) {
  const cudaLaunchConfig_t config{
      .gridDim = dim3(cut.blocks), .blockDim = dim3(kBlockThreads), .stream = stream};
  return std::visit(
      [&]<class Body>(const Body& body) {
        return cudaLaunchKernelEx(&config, run_body<Body>, body, cut);
      },
      kernel);
}

}  // namespace paceline::cuda::nvidia
