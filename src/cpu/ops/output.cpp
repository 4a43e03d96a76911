#include "cpu/ops/op.h"

namespace paceline::cpu {
namespace {

class ClassLoss final : public Op {
 public:
  ClassLoss(const OpSetup& setup, const ModelSettings& model)
      : loss_(setup.kernels.losses[static_cast<int>(model.loss)]),
        logits_(*setup.inputs.front().port),
        classes_(logits_.layout.shape.channels),
        smoothing_(static_cast<float>(model.label_smoothing)) {
    setup.needs.ask_scratch(logits_.layout.pitch);
  }

  void forward(Context& context) override {
    const Batch& batch = *context.batch;
    const float weight = 1 / static_cast<float>(batch.global_size);
    const Pixels logits = logits_.values(context);
    const Pixels gradients = logits_.gradients(context);
    for (int64_t sample = 0; sample < context.samples.size(); ++sample) {
      const int64_t index = context.samples.begin + sample;
      const int label = batch.data->labels[batch.rows[index]];
      const float* outputs = logits[sample];
      float* gradient = logits_.needs_gradient ? gradients[sample] : context.scratch;
      const SampleLoss result = batch.class_weights.empty()
                                    ? loss_(outputs, classes_, label, smoothing_, weight, gradient)
                                    : weighted_loss(batch, outputs, label, gradient);
      context.tally += {.samples = 1, .correct = result.correct ? 1 : 0, .loss = result.loss};
      if (!batch.guesses.empty()) {
        batch.guesses[index] =
            static_cast<int32_t>(std::max_element(outputs, outputs + classes_) - outputs);
      }
    }
  }

 private:
  /// As in PyTorch, each class's share of the smoothed target is weighted, and a batch's sum is
  /// divided by that of its labels' weights. The plain loss supplies the probabilities.
  SampleLoss weighted_loss(const Batch& batch, const float* logits, int label,
                           float* gradient) const {
    const SampleLoss plain = loss_(logits, classes_, label, 0, 1, gradient);
    gradient[label] += 1;
    const auto target_of = [&](int other) {
      const double share = double{smoothing_} / classes_ + (other == label ? 1 - smoothing_ : 0);
      return share * batch.class_weights[other] / batch.global_weight;
    };
    double total = 0;
    double loss = 0;
    for (int other = 0; other < classes_; ++other) {
      total += target_of(other);
      loss += target_of(other) * (plain.loss + logits[label] - logits[other]);
    }
    for (int other = 0; other < classes_; ++other) {
      gradient[other] = static_cast<float>(gradient[other] * total - target_of(other));
    }
    return {static_cast<float>(loss * static_cast<double>(batch.global_size)), plain.correct};
  }

  decltype(Kernels::losses)::value_type loss_;
  const Port& logits_;
  int classes_;
  float smoothing_;
};

/// The gradient is that of the scaled error, and the tally is in the user's units.
class RegressionLoss final : public Op {
 public:
  RegressionLoss(const OpSetup& setup, TargetScale scale)
      : output_(*setup.inputs.front().port), scale_(scale) {}

  void forward(Context& context) override {
    const Batch& batch = *context.batch;
    const double slope = 2 / (scale_.deviation * static_cast<double>(batch.global_size));
    for (int64_t sample = 0; sample < context.samples.size(); ++sample) {
      const float target = batch.data->targets[batch.rows[context.samples.begin + sample]];
      const double error = scale_.target_of(*output_.values(context)[sample]) - target;
      context.tally += {.samples = 1, .loss = error * error};
      if (!output_.needs_gradient) continue;
      float* gradient = output_.gradients(context)[sample];
      std::fill_n(gradient, output_.layout.pitch, 0);
      *gradient = static_cast<float>(slope * error);
    }
  }

 private:
  const Port& output_;
  TargetScale scale_;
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

std::unique_ptr<Op> make_output(const OpSetup& setup, const Network& network) {
  if (setup.mode == Mode::kInference) return std::make_unique<CopyLogits>(setup);
  if (network.target) return std::make_unique<RegressionLoss>(setup, *network.target);
  return std::make_unique<ClassLoss>(setup, network.model);
}

}  // namespace paceline::cpu
