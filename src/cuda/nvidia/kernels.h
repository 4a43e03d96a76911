#pragma once

#include <cuda_runtime_api.h>

#include "cuda/kernels/kernels.h"

namespace paceline::cuda::nvidia {

cudaError_t launch_kernel(cudaStream_t stream, const Kernel& kernel, const Cut& cut);

}  // namespace paceline::cuda::nvidia
