#include "cuda/nvidia/conv_plans.h"

#include <algorithm>

namespace paceline::cuda::nvidia {
namespace {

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

/// Whether its results repeat and have the precision that was asked for, and it is worth running.
bool is_acceptable(const Descriptor& configuration, const Convolution& convolution) {
  constexpr int64_t kMostNotes = 64;
  const Descriptor engine =
      configuration.parts(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1).at(0);
  const auto is_fault = [&](cudnnBackendNumericalNote_t note) {
    return note == CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC ||
           note == CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS ||
           note == CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION ||
           // On fp32 that means TF32, which has no note of its own.
           (note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE && !convolution.bf16);
  };
  const auto numerics =
      engine.values<cudnnBackendNumericalNote_t>(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, kMostNotes);
  const auto behaviour =
      engine.values<cudnnBackendBehaviorNote_t>(CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, kMostNotes);
  // Compiling an engine takes longer than a small net trains.
  const bool compiles = std::ranges::contains(behaviour, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION);
  // For gradients, engine 0 is the plain loop that takes any shape. It can head what is left.
  const bool is_plain = convolution.result != Operand::kOutput &&
                        engine.values<int64_t>(CUDNN_ATTR_ENGINE_GLOBAL_INDEX, 1).at(0) == 0;
  return std::ranges::none_of(numerics, is_fault) && !compiles && !is_plain;
}

/// By sizes alone, and not by the memory that is free. The fast fp32 engines copy their operands.
int64_t most_workspace_bytes(const Convolution& convolution) {
  constexpr int64_t kAlwaysAllowed = 256 << 20;
  const int64_t values =
      convolution.samples * (convolution.input.size() + convolution.output.size());
  return kAlwaysAllowed + 2 * values * int64_t{sizeof(float)};
}

class PlanSearch {
 public:
  PlanSearch(const Convolution& convolution, const PlanTarget& target)
      : convolution_(convolution), target_(target) {}

  bool run(const Attempt& attempt) {
    Descriptor graph(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
    graph.set(CUDNN_ATTR_OPERATIONGRAPH_OPS, describe(convolution_));
    set_target<cudnnHandle_t>(graph, CUDNN_ATTR_OPERATIONGRAPH_HANDLE);
    if (succeeds(graph.try_to_finish())) {
      for (const cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
        for (const Descriptor& configuration : configurations(graph, mode)) {
          if (is_acceptable(configuration, convolution_) && offer(configuration, attempt))
            return true;
        }
      }
    }
    check(fault_, "planning a conv");
    return false;
  }

 private:
  template <class Kind>
  void set_target(Descriptor& descriptor, cudnnBackendAttributeName_t name) const {
    if (const Kind* target = std::get_if<Kind>(&target_)) descriptor.set(name, *target);
  }

  /// One engine's failure is no reason to give up on the next.
  bool succeeds(cudnnStatus_t status) {
    if (fault_ == CUDNN_STATUS_SUCCESS &&
        CUDNN_STATUS_CATEGORY(status) != CUDNN_STATUS_NOT_SUPPORTED)
      fault_ = status;
    return status == CUDNN_STATUS_SUCCESS;
  }

  std::vector<Descriptor> configurations(const Descriptor& graph, cudnnBackendHeurMode_t mode) {
    Descriptor heuristic(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
    heuristic.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
        .set(CUDNN_ATTR_ENGINEHEUR_MODE, {mode});
    set_target<Descriptor>(heuristic, CUDNN_ATTR_ENGINEHEUR_DEVICEPROP);
    if (!succeeds(heuristic.try_to_finish())) return {};
    return heuristic.parts(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR,
                           heuristic.count_parts(CUDNN_ATTR_ENGINEHEUR_RESULTS));
  }

  bool offer(const Descriptor& configuration, const Attempt& attempt) {
    Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
    plan.set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configuration);
    set_target<cudnnHandle_t>(plan, CUDNN_ATTR_EXECUTION_PLAN_HANDLE);
    set_target<Descriptor>(plan, CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP);
    if (!succeeds(plan.try_to_finish())) return false;
    const int64_t bytes = plan.values<int64_t>(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, 1).at(0);
    return bytes <= most_workspace_bytes(convolution_) && succeeds(attempt(plan, bytes));
  }

  const Convolution& convolution_;
  const PlanTarget& target_;
  cudnnStatus_t fault_ = CUDNN_STATUS_SUCCESS;
};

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

bool try_plans(const Convolution& convolution, const PlanTarget& target, const Attempt& attempt) {
  return PlanSearch(convolution, target).run(attempt);
}

}  // namespace paceline::cuda::nvidia
