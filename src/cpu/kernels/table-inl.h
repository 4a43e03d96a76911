// Every kernel for the current target. This and the other -inl.h files have no include guard,
// because they are included once per target, after Highway.

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <type_traits>
#include <utility>

#include "cpu/kernels/kernels.h"
#include "cpu/kernels/winograd_matrices.h"

// The values of PACELINE_PAIRS: how the target multiplies bf16.
#define PACELINE_NO_PAIRS 0
#define PACELINE_AVX512_PAIRS 1
#define PACELINE_EMULATED_PAIRS 2

HWY_BEFORE_NAMESPACE();

// Each may use those before it.
#include "cpu/kernels/vector-inl.h"

#include "cpu/kernels/activation-inl.h"
#include "cpu/kernels/dots-inl.h"
#include "cpu/kernels/elementwise-inl.h"
#include "cpu/kernels/input-inl.h"
#include "cpu/kernels/loss-inl.h"
#include "cpu/kernels/norm-inl.h"
#include "cpu/kernels/pairs-inl.h"
#include "cpu/kernels/pool-inl.h"
#include "cpu/kernels/product-inl.h"
#include "cpu/kernels/sparse-inl.h"
#include "cpu/kernels/transpose-inl.h"
#include "cpu/kernels/update-inl.h"
#include "cpu/kernels/winner-inl.h"
#include "cpu/kernels/winograd-inl.h"

namespace paceline::cpu::HWY_NAMESPACE {

constexpr Kernels kKernels{
    .name = PACELINE_TARGET_NAME,
    .lanes = kLanes,
    .panel_vectors = kPanelVectors,
    .product = product,
    .dots = dots,
    .pair_rows = pair_rows,
    .transpose = transpose,
    .mark_nonzero = mark_nonzero,
    .sparse_product = sparse_product,
    .winner_product = winner_product,
    // Squares of more than 8x8 points would lose too many digits in fp32.
    .winograd = {WinogradTransforms<2, 3>::table(), WinogradTransforms<4, 3>::table(),
                 WinogradTransforms<3, 4>::table(), WinogradTransforms<2, 5>::table(),
                 WinogradTransforms<4, 5>::table(), WinogradTransforms<3, 6>::table(),
                 WinogradTransforms<2, 7>::table()},
    .pool_runs = pool_runs,
    .unpool_runs = unpool_runs,
    .pool = pool,
    .pool_backward = pool_backward,
    .activate = activate,
    .activate_backward = activate_backward,
    .dropout = dropout,
    .moments = moments,
    .normalise = normalise,
    .gradient_moments = gradient_moments,
    .normalise_backward = normalise_backward,
    .losses = {cross_entropy, squared_error},
    .read_bytes = read_runs<uint8_t>,
    .read_floats = read_runs<float>,
    .warp = warp_image,
    .sum_parts = sum_parts,
    .sum_squares = sum_squares,
    .update = update,
    .saturate = saturate,
};

}  // namespace paceline::cpu::HWY_NAMESPACE

HWY_AFTER_NAMESPACE();
