#include "cpu/ops/op.h"

namespace paceline::cpu {
namespace {

class CrossEntropy final : public Op {
 public:
  CrossEntropy(const OpSetup& setup, double smoothing)
      : kernels_(setup.kernels),
        logits_(*setup.inputs.front().port),
        smoothing_(static_cast<float>(smoothing)) {
    setup.needs.ask_scratch(logits_.layout.pitch);
  }

  void forward(Context& context) override {
    const Batch& batch = *context.batch;
    const float weight = 1 / static_cast<float>(batch.global_size);
    const Pixels logits = logits_.values(context);
    for (int64_t sample = 0; sample < context.samples.size(); ++sample) {
      const int label = batch.data->labels[batch.rows[context.samples.begin + sample]];
      float* gradient =
          logits_.needs_gradient ? logits_.gradients(context)[sample] : context.scratch;
      const SampleLoss result = kernels_.cross_entropy(
          logits[sample], logits_.layout.shape.channels, label, smoothing_, weight, gradient);
      context.tally += {.samples = 1, .correct = result.correct ? 1 : 0, .loss = result.loss};
    }
  }

 private:
  const Kernels& kernels_;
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

std::unique_ptr<Op> make_output(const OpSetup& setup, double label_smoothing) {
  if (setup.mode == Mode::kInference) return std::make_unique<CopyLogits>(setup);
  return std::make_unique<CrossEntropy>(setup, label_smoothing);
}

}  // namespace paceline::cpu
