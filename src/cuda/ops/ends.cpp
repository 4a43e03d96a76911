// The two ends of a net, which read a step's samples.

#include "cuda/ops/op.h"

namespace paceline::cuda {
namespace {

class InputOp final : public Op {
 public:
  explicit InputOp(const OpSetup& setup)
      : output_(setup.output),
        stored_(setup.preprocessing.shape),
        pad_(setup.preprocessing.pad),
        augment_(setup.mode == Mode::kTraining ? setup.options.augment : AugmentSettings{}),
        seed_(setup.options.seed),
        centre_(per_channel(setup, &Preprocessing::centre)),
        scale_(per_channel(setup, &Preprocessing::scale)) {}

  void forward(const Context& context) const override {
    context.queue.launch(ReadInput{output_.grid(context), output_.value, context.step, stored_,
                                   pad_, centre_, scale_, augment_.any(), augment_, seed_});
  }

  std::string method() const override { return augment_.any() ? "augmented" : ""; }

 private:
  static Values per_channel(const OpSetup& setup, float (Preprocessing::*number)(int64_t) const) {
    std::vector<float> numbers(setup.preprocessing.shape.channels);
    for (int64_t channel = 0; channel < std::ssize(numbers); ++channel)
      numbers[channel] = (setup.preprocessing.*number)(channel);
    return setup.arena.copy_of(numbers);
  }

  Port output_;
  Shape stored_;
  int pad_;
  AugmentSettings augment_;
  uint64_t seed_;
  Values centre_;
  Values scale_;
};

class LossOp final : public Op {
 public:
  explicit LossOp(const OpSetup& setup)
      : logits_(setup.inputs.front().port),
        head_(setup.network.head()),
        smoothing_(static_cast<float>(setup.network.model.label_smoothing)) {}

  void forward(const Context& context) const override {
    if (head_.target) {
      context.queue.launch(RegressionLoss{context.samples, logits_.value, logits_.gradient,
                                          context.step, *head_.target});
    } else {
      context.queue.launch(ClassLoss{context.samples, logits_.value, logits_.gradient, context.step,
                                     head_.loss, smoothing_});
    }
  }

 private:
  Port logits_;
  Head head_;
  float smoothing_;
};

}  // namespace

std::unique_ptr<Op> make_input(const OpSetup& setup) {
  return std::make_unique<InputOp>(setup);
}

std::unique_ptr<Op> make_loss(const OpSetup& setup) {
  return std::make_unique<LossOp>(setup);
}

}  // namespace paceline::cuda
