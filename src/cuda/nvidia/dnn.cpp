#include "cuda/nvidia/dnn.h"

#include "cuda/nvidia/conv_plans.h"

namespace paceline::cuda::nvidia {

Dnn::Dnn(cudaStream_t stream) {
  cudnnHandle_t made = nullptr;
  check(cudnnCreate(&made), "starting");
  handle_.reset(made);
  check(cudnnSetStream(made, stream), "starting");
}

bool Dnn::convolve(const Convolution& convolution, const Operands& operands) {
  for (const auto& [known, plan] : plans_) {
    if (known != convolution) continue;
    if (plan) check(execute(*plan, operands), "running a conv");
    return plan.has_value();
  }
  return plans_.emplace_back(convolution, find_plan(convolution, operands)).second.has_value();
}

std::optional<Dnn::Plan> Dnn::find_plan(const Convolution& convolution, const Operands& operands) {
  std::optional<Plan> plan;
  const bool found =
      try_plans(convolution, handle_.get(), [&](const Descriptor& offered, int64_t bytes) {
        return execute(plan.emplace(Plan{offered, workspace_of(bytes)}), operands);
      });
  return found ? plan : std::nullopt;
}

std::shared_ptr<void> Dnn::workspace_of(int64_t bytes) {
  constexpr int64_t kGrain = 16 << 20;
  if (bytes <= workspace_bytes_) return workspace_;
  workspace_ = allocate_on_card(round_up(bytes, kGrain));
  workspace_bytes_ = round_up(bytes, kGrain);
  return workspace_;
}

cudnnStatus_t Dnn::execute(const Plan& plan, const Operands& operands) const {
  const Descriptor arrays =
      Descriptor(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
          .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, {operands[0], operands[1], operands[2]})
          .set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS,
               {id_of(Operand::kInput), id_of(Operand::kWeights), id_of(Operand::kOutput)})
          .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, {plan.workspace.get()})
          .finish();
  return cudnnBackendExecute(handle_.get(), plan.descriptor.get(), arrays.get());
}

}  // namespace paceline::cuda::nvidia
