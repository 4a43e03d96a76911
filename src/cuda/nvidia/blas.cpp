#include "cuda/nvidia/blas.h"

#include <algorithm>

#include "base/error.h"

namespace paceline::cuda::nvidia {
namespace {

/// What NVIDIA recommends for Hopper.
constexpr uint64_t kWorkspaceBytes = 32 << 20;

void check(cublasStatus_t status, std::string_view activity) {
  if (status != CUBLAS_STATUS_SUCCESS)
    fail("cuBLASLt failed while {}: {}", activity, cublasLtGetStatusString(status));
}

/// Of a matrix that has so many rows and columns once it is transposed, if it is.
ProductDescription::Layout layout_of(int rows, int columns, bool transposed, bool bf16) {
  if (transposed) std::swap(rows, columns);
  cublasLtMatrixLayout_t layout = nullptr;
  check(cublasLtMatrixLayoutCreate(&layout, bf16 ? CUDA_R_16BF : CUDA_R_32F, rows, columns, rows),
        "describing a matrix");
  return ProductDescription::Layout(layout);
}

}  // namespace

ProductDescription::ProductDescription(const Product& product)
    : a(layout_of(product.rows, product.terms, product.transposes_a, product.bf16)),
      b(layout_of(product.terms, product.columns, product.transposes_b, product.bf16)),
      c(layout_of(product.rows, product.columns, false, product.bf16_result)) {
  cublasLtMatmulDesc_t made = nullptr;
  // TF32 would take CUBLAS_COMPUTE_32F_FAST_TF32.
  check(cublasLtMatmulDescCreate(&made, CUBLAS_COMPUTE_32F, CUDA_R_32F), "describing a product");
  operation.reset(made);
  const auto set = [&](cublasLtMatmulDescAttributes_t name, bool transposes) {
    const int32_t value = transposes ? CUBLAS_OP_T : CUBLAS_OP_N;
    check(cublasLtMatmulDescSetAttribute(made, name, &value, sizeof value), "describing a product");
  };
  set(CUBLASLT_MATMUL_DESC_TRANSA, product.transposes_a);
  set(CUBLASLT_MATMUL_DESC_TRANSB, product.transposes_b);
}

Blas::Blas(cudaStream_t stream) : stream_(stream), workspace_(allocate_on_card(kWorkspaceBytes)) {
  cublasLtHandle_t made = nullptr;
  check(cublasLtCreate(&made), "starting");
  handle_.reset(made);
}

bool Blas::multiply(const Product& product, const void* a, const void* b, void* c) {
  const Plan& plan = plan_for(product);
  if (!plan.algorithm) return false;
  const ProductDescription& of = plan.description;
  const float alpha = 1;
  const float beta = 0;
  check(cublasLtMatmul(handle_.get(), of.operation.get(), &alpha, a, of.a.get(), b, of.b.get(),
                       &beta, c, of.c.get(), c, of.c.get(), &*plan.algorithm, workspace_.get(),
                       kWorkspaceBytes, stream_),
        "multiplying");
  return true;
}

const Blas::Plan& Blas::plan_for(const Product& product) {
  const auto known = std::ranges::find(plans_, product, &Plan::product);
  if (known != plans_.end()) return *known;
  Plan plan{product, ProductDescription(product)};
  plan.algorithm = choose(plan.description);
  return plans_.emplace_back(std::move(plan));
}

/// By the library's heuristic and not by timing, so that the choice repeats.
std::optional<cublasLtMatmulAlgo_t> Blas::choose(const ProductDescription& description) const {
  constexpr std::string_view kActivity = "choosing an algorithm";
  cublasLtMatmulPreference_t made = nullptr;
  check(cublasLtMatmulPreferenceCreate(&made), kActivity);
  const Owned<cublasLtMatmulPreference_t, cublasLtMatmulPreferenceDestroy> preference(made);
  const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t name, auto value) {
    check(cublasLtMatmulPreferenceSetAttribute(made, name, &value, sizeof value), kActivity);
  };
  prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kWorkspaceBytes);
  // The parts of a split sum are added in fp32, in a pass of their own.
  prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
         uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});

  cublasLtMatmulHeuristicResult_t best{};
  int found = 0;
  const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
      handle_.get(), description.operation.get(), description.a.get(), description.b.get(),
      description.c.get(), description.c.get(), made, 1, &best, &found);
  if (status == CUBLAS_STATUS_NOT_SUPPORTED) return std::nullopt;
  check(status, kActivity);
  return found > 0 ? std::optional(best.algo) : std::nullopt;
}

}  // namespace paceline::cuda::nvidia
