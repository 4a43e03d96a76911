#include "cpu/ops/op.h"

namespace paceline::cpu {
namespace {

class ComputeLoss final : public Op {
 public:
  ComputeLoss(const OpSetup& setup, const ModelSettings& model)
      : loss_(setup.kernels.losses[static_cast<int>(model.loss)]),
        logits_(*setup.inputs.front().port),
        smoothing_(static_cast<float>(model.label_smoothing)) {
    setup.needs.ask_scratch(logits_.layout.pitch);
  }

  void forward(Context& context) override {
    const Batch& batch = *context.batch;
    const float weight = 1 / static_cast<float>(batch.global_size);
    const Pixels logits = logits_.values(context);
    const int classes = logits_.layout.shape.channels;
    const Pixels gradients = logits_.gradients(context);
    for (int64_t sample = 0; sample < context.samples.size(); ++sample) {
      const int64_t index = context.samples.begin + sample;
      const float* outputs = logits[sample];
      float* gradient = logits_.needs_gradient ? gradients[sample] : context.scratch;
      const SampleLoss result = loss_(outputs, classes, batch.data->labels[batch.rows[index]],
                                      smoothing_, weight, gradient);
      context.tally += {.samples = 1, .correct = result.correct ? 1 : 0, .loss = result.loss};
      if (!batch.guesses.empty()) {
        batch.guesses[index] =
            static_cast<int32_t>(std::max_element(outputs, outputs + classes) - outputs);
      }
    }
  }

 private:
  decltype(Kernels::losses)::value_type loss_;
  const Port& logits_;
  float smoothing_;
};

class CopyLogits final : public Op {
 public:
  explicit CopyLogits(const OpSetup& setup) : logits_(*setup.inputs.front().port) {}

  void forward(Context& context) override {
    const int classes = logits_.layout.shape.channels;
    for (int64_t sample = 0; sample < context.samples.size(); ++sample) {
      std::copy_n(logits_.values(context)[sample], classes,
                  context.logits + (context.samples.begin + sample) * classes);
    }
  }

 private:
  const Port& logits_;
};

}  // namespace

std::unique_ptr<Op> make_output(const OpSetup& setup, const ModelSettings& model) {
  if (setup.mode == Mode::kInference) return std::make_unique<CopyLogits>(setup);
  return std::make_unique<ComputeLoss>(setup, model);
}

}  // namespace paceline::cpu
