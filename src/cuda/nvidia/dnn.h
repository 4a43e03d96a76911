#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "cuda/card.h"
#include "cuda/nvidia/descriptor.h"

namespace paceline::cuda::nvidia {

/// cuDNN on one stream.
class Dnn {
 public:
  explicit Dnn(cudaStream_t stream);

  /// See Card.
  bool convolve(const Convolution& convolution, const Operands& operands);

 private:
  struct Plan {
    Descriptor descriptor;
    /// A captured graph points to it, so it stays when a later plan needs a larger one.
    std::shared_ptr<void> workspace;
  };

  /// Runs the first plan that works.
  std::optional<Plan> find_plan(const Convolution& convolution, const Operands& operands);
  std::shared_ptr<void> workspace_of(int64_t bytes);
  cudnnStatus_t execute(const Plan& plan, const Operands& operands) const;

  Owned<cudnnHandle_t, cudnnDestroy> handle_;
  std::shared_ptr<void> workspace_;
  int64_t workspace_bytes_ = 0;
  std::vector<std::pair<Convolution, std::optional<Plan>>> plans_;
};

}  // namespace paceline::cuda::nvidia
