#pragma once

#include <variant>

#include "cuda/kernels/direct.h"
#include "cuda/kernels/elementwise.h"
#include "cuda/kernels/epilogue.h"
#include "cuda/kernels/input.h"
#include "cuda/kernels/loss.h"
#include "cuda/kernels/norm.h"
#include "cuda/kernels/pool.h"
#include "cuda/kernels/update.h"

namespace paceline::cuda {

/// A body with its arguments. A card compiles run_block for each of these.
using Kernel = std::variant<ReadInput, DirectForward, DirectWeightGradient, DirectInputGradient,
                            FinishProducts, SpreadGradient, BiasGradient, PoolForward, PoolBackward,
                            NormMoments, NormGradientMoments, SettleNorm, Normalise,
                            NormaliseBackward, Activate, ActivateBackward, Drop, Flatten, Transfer,
                            ClassLoss, RegressionLoss, GradientSquares, UpdateWeights>;

}  // namespace paceline::cuda
