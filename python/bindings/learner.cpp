#include <algorithm>

#include "bindings.h"

namespace paceline::python {
namespace {

/// Python may keep what it is given, so it gets a copy of all that the engine reuses.
template <class Number>
nb::object copy_of(std::span<const Number> values, const std::vector<int64_t>& shape) {
  return array_of(std::vector(values.begin(), values.end()), shape);
}

nb::dict arrays_on(const TensorViews& views) {
  nb::dict arrays;
  for (const auto& [name, view] : views) {
    arrays[nb::cast(name)] = array_on(view.values.data(), view.shape,
                                      std::make_unique<std::shared_ptr<void>>(view.owner));
  }
  return arrays;
}

/// Calls a paceline._learner.Bridge, which has checked the shapes of all that it returns.
class PythonLearner final : public CustomLearner {
 public:
  PythonLearner(nb::object bridge, std::vector<int64_t> input)
      : bridge_(share(std::move(bridge))), input_(std::move(input)) {}

  Tensors initial_weights() override { return tensors_from("initial_weights"); }
  Tensors initial_statistics() override { return tensors_from("initial_statistics"); }

  double gradient(const Minibatch& batch, const TensorViews& weights, const TensorViews& gradients,
                  std::span<float> outputs) override {
    const Locked locked;
    const nb::object labels =
        batch.labels.empty()
            ? copy_of(batch.targets, {batch.size})
            : array_of(std::vector<int64_t>(batch.labels.begin(), batch.labels.end()),
                       {batch.size});
    const nb::object results = call(bridge_->attr("gradient"), arrays_on(weights),
                                    arrays_on(gradients), inputs_of(batch), labels);
    take_outputs(results[1], outputs);
    return nb::cast<double>(results[0]);
  }

  void infer(const Minibatch& batch, const TensorViews& weights,
             std::span<float> outputs) override {
    const Locked locked;
    take_outputs(call(bridge_->attr("infer"), arrays_on(weights), inputs_of(batch)), outputs);
  }

 private:
  Tensors tensors_from(const char* method) const {
    const Locked locked;
    return tensors_of(nb::cast<FloatArrays>(call(bridge_->attr(method))));
  }

  nb::object inputs_of(const Minibatch& batch) const {
    std::vector<int64_t> shape = input_;
    shape.insert(shape.begin(), batch.size);
    return copy_of(batch.inputs, shape);
  }

  static void take_outputs(nb::handle array, std::span<float> outputs) {
    std::copy_n(nb::cast<FloatArray>(array).data(), outputs.size(), outputs.begin());
  }

  Shared bridge_;
  std::vector<int64_t> input_;
};

}  // namespace

LearnerFactory factory_of(const nb::object& maker) {
  if (maker.is_none()) return {};
  return [make = share(maker)](const Task& task) {
    const Locked locked;
    return std::make_unique<PythonLearner>(call(*make, task.input, task.outputs, task.seed),
                                           task.input);
  };
}

}  // namespace paceline::python
