#pragma once

#include <cublasLt.h>

#include <optional>
#include <utility>
#include <vector>

#include "cuda/card.h"
#include "cuda/nvidia/calls.h"

namespace paceline::cuda::nvidia {

/// A Product in cuBLASLt's terms. It needs no card.
struct ProductDescription {
  using Layout = Owned<cublasLtMatrixLayout_t, cublasLtMatrixLayoutDestroy>;

  explicit ProductDescription(const Product& product);

  Owned<cublasLtMatmulDesc_t, cublasLtMatmulDescDestroy> operation;
  Layout a;
  Layout b;
  Layout c;
};

/// cuBLASLt on one stream. It repeats its results only if no two streams share a workspace.
class Blas {
 public:
  explicit Blas(cudaStream_t stream);

  /// See Card.
  bool multiply(const Product& product, const void* a, const void* b, void* c);

 private:
  struct Plan {
    Product product;
    ProductDescription description;
    std::optional<cublasLtMatmulAlgo_t> algorithm;
  };

  const Plan& plan_for(const Product& product);
  std::optional<cublasLtMatmulAlgo_t> choose(const ProductDescription& description) const;

  cudaStream_t stream_;
  Owned<cublasLtHandle_t, cublasLtDestroy> handle_;
  std::shared_ptr<void> workspace_;
  std::vector<Plan> plans_;
};

}  // namespace paceline::cuda::nvidia
