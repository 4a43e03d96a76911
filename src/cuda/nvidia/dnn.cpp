#include "cuda/nvidia/dnn.h"

#include <algorithm>
#include <bit>

namespace paceline::cuda::nvidia {
namespace {

/// Fixed, so that no choice depends on how much memory is free.
constexpr int64_t kMostWorkspaceBytes = 256 << 20;

/// What an operation calls its parts.
struct PassNames {
  cudnnBackendDescriptorType_t type;
  cudnnBackendAttributeName_t input, weights, output, convolution, alpha, beta;
};

/// By the Operand that they work out.
constexpr std::array<PassNames, 3> kPasses{{
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA},
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA},
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA},
}};

int64_t id_of(Operand operand) {
  return static_cast<int64_t>(operand) + 1;
}

/// Sizes go in the order N, C, H, W whatever the layout, which the strides give.
Descriptor describe_array(Operand operand, int64_t count, const Shape& shape, bool bf16) {
  constexpr int64_t kUsefulAlignment = 16;
  const int64_t channels = shape.channels;
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, {bf16 ? CUDNN_DATA_BFLOAT16 : CUDNN_DATA_FLOAT})
      .set<int64_t>(CUDNN_ATTR_TENSOR_DIMENSIONS, {count, channels, shape.height, shape.width})
      .set<int64_t>(CUDNN_ATTR_TENSOR_STRIDES, {shape.size(), 1, shape.width * channels, channels})
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, {id_of(operand)})
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, {kUsefulAlignment})
      .finish();
}

Descriptor describe_window(const Window& window) {
  return Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
      .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, {CUDNN_DATA_FLOAT})
      .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, {CUDNN_CROSS_CORRELATION})
      .set<int64_t>(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, {2})
      .set<int64_t>(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS,
                    {window.before.height, window.before.width})
      .set<int64_t>(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, {window.after.height, window.after.width})
      .set<int64_t>(CUDNN_ATTR_CONVOLUTION_DILATIONS, {1, 1})
      .set<int64_t>(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES,
                    {window.stride.height, window.stride.width})
      .finish();
}

/// Whether its results repeat and have the precision that was asked for. On fp32, tensor cores mean
/// TF32. Compiling an engine at run time takes longer than a small net trains.
bool is_acceptable(const Descriptor& configuration, bool bf16) {
  constexpr int64_t kMostNotes = 64;
  const Descriptor engine =
      configuration.parts(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1).at(0);
  const auto is_fault = [&](cudnnBackendNumericalNote_t note) {
    return note == CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC ||
           note == CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS ||
           note == CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION ||
           (note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE && !bf16);
  };
  const auto numerics =
      engine.values<cudnnBackendNumericalNote_t>(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, kMostNotes);
  const auto behaviour =
      engine.values<cudnnBackendBehaviorNote_t>(CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, kMostNotes);
  return std::ranges::none_of(numerics, is_fault) &&
         std::ranges::count(behaviour, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION) == 0;
}

/// The best first. They come from heuristics and not from timing, so that the choice repeats.
std::vector<Descriptor> configurations_for(const Descriptor& graph, cudnnBackendHeurMode_t mode) {
  Descriptor heuristic(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
  heuristic.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
      .set(CUDNN_ATTR_ENGINEHEUR_MODE, {mode});
  if (!heuristic.try_to_finish()) return {};
  return heuristic.parts(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR,
                         heuristic.count_parts(CUDNN_ATTR_ENGINEHEUR_RESULTS));
}

}  // namespace

Descriptor describe(const Convolution& convolution) {
  const auto& [result, samples, input, output, window, bf16] = convolution;
  const PassNames& names = kPasses[static_cast<int>(result)];
  const Shape filter{input.channels, window.size.height, window.size.width};
  return Descriptor(names.type)
      .set(names.input, describe_array(Operand::kInput, samples, input, bf16))
      .set(names.weights, describe_array(Operand::kWeights, output.channels, filter, bf16))
      .set(names.output, describe_array(Operand::kOutput, samples, output, bf16))
      .set(names.convolution, describe_window(window))
      .set(names.alpha, {1.0F})
      .set(names.beta, {0.0F})
      .finish();
}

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
  return plans_.emplace_back(convolution, try_plans(convolution, operands)).second.has_value();
}

std::optional<Dnn::Plan> Dnn::try_plans(const Convolution& convolution, const Operands& operands) {
  Descriptor graph(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
  graph.set(CUDNN_ATTR_OPERATIONGRAPH_OPS, describe(convolution))
      .set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, {handle_.get()});
  if (!graph.try_to_finish()) return std::nullopt;
  for (const cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
    for (const Descriptor& configuration : configurations_for(graph, mode)) {
      if (!is_acceptable(configuration, convolution.bf16)) continue;
      std::optional<Plan> plan = make_plan(configuration);
      if (plan && execute(*plan, operands) == CUDNN_STATUS_SUCCESS) return plan;
      cudaGetLastError();  // Of a launch that was refused.
    }
  }
  return std::nullopt;
}

std::optional<Dnn::Plan> Dnn::make_plan(const Descriptor& configuration) {
  Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
  plan.set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configuration)
      .set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, {handle_.get()});
  if (!plan.try_to_finish()) return std::nullopt;
  const int64_t bytes = plan.values<int64_t>(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, 1).at(0);
  if (bytes > kMostWorkspaceBytes) return std::nullopt;
  if (bytes > workspace_bytes_) {
    const auto doubled = std::bit_ceil<uint64_t>(bytes);
    workspace_ = allocate_on_card(doubled);
    workspace_bytes_ = static_cast<int64_t>(doubled);
  }
  return Plan{plan, workspace_};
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
