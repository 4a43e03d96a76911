#include "cpu/stage.h"

#include "cpu/executor.h"
#include "learner/pieces.h"

namespace paceline::cpu {
namespace {

/// Has the plan of the whole net, and runs its own phases of it. So both sides of a cut lay its
/// arrays out alike, and the other stages' memory, being untouched, costs nothing.
class CpuStage final : public Stage {
 public:
  CpuStage(const Model& model, Range nodes, float* weights, float* gradients)
      : nodes_(nodes), executor_(model, Mode::kTraining, weights, gradients, nodes) {}

  std::span<float> values(End end, int64_t samples) override {
    const Port* port = port_at(end);
    return port != nullptr ? executor_.array(port->value, samples) : std::span<float>();
  }

  std::span<float> gradients(End end, int64_t samples) override {
    const Port* port = port_at(end);
    return port != nullptr && port->needs_gradient ? executor_.array(port->gradient, samples)
                                                   : std::span<float>();
  }

  Tally forward(const Batch& batch, Reducer* reducer) override {
    return executor_.run_part(Executor::Part::kForward, batch, reducer);
  }

  void backward(const Batch& batch, Reducer* reducer) override {
    executor_.run_part(Executor::Part::kBackward, batch, reducer);
  }

 private:
  const Port* port_at(End end) const {
    const int64_t after = end == End::kInput ? nodes_.begin : nodes_.end;
    const Plan& plan = executor_.plan();
    return after > 0 && after < std::ssize(plan.graph()) ? &plan.port(after - 1) : nullptr;
  }

  Range nodes_;
  Executor executor_;
};

}  // namespace

std::unique_ptr<Stage> make_stage(const Model& model, Range pieces, float* weights,
                                  float* gradients) {
  return std::make_unique<CpuStage>(model, nodes_of(model.network, pieces), weights, gradients);
}

}  // namespace paceline::cpu
