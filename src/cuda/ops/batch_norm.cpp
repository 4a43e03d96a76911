#include "cuda/ops/op.h"

namespace paceline::cuda {
namespace {

/// Among the node's parameters.
enum TensorIndex { kGamma, kBeta, kRunningMean, kRunningVariance };

class BatchNormOp final : public Op {
 public:
  explicit BatchNormOp(const OpSetup& setup)
      : node_(setup.node),
        parameters_(setup.parameters),
        input_(setup.inputs.front()),
        measured_(setup.inputs.back()),
        output_(setup.output),
        channels_(output_.shape.channels) {
    for (Values* numbers : {&mean_, &inverse_deviation_, &offset_, &slope_})
      *numbers = setup.arena.values(1, channels_);
    totals_ = setup.arena.take<double>(totals_size());
  }

  void forward(const Context& context) const override {
    if (node_.needs_gradient) {
      context.queue.launch(
          NormMoments{norm(), measured_->grid(context), measured_->value, !context.sum_over_peers});
      add_peers(context, NormPass::kForward);
    } else {
      context.queue.launch(SettleNorm{norm(), NormPass::kInference});
    }
    context.queue.launch(Normalise{norm(), output_.grid(context), input_->value, output_.value});
  }

  void backward(const Context& context) const override {
    context.queue.launch(NormGradientMoments{
        norm(), output_.grid(context), input_->value, output_.gradient, gradient_of(kGamma),
        gradient_of(kBeta), measured_->grid(context).pixels(), !context.sum_over_peers});
    if (!input_->gradient) return;
    add_peers(context, NormPass::kBackward);
    const bool pooled = node_.inputs.size() > 1;
    pass_back(context, input_, output_.gradient, /*through_statistics=*/!pooled);
    if (pooled) pass_back(context, measured_, {}, /*through_statistics=*/true);
  }

 private:
  size_t totals_size() const { return 2 * channels_ + 1; }
  Values tensor(TensorIndex index) const {
    return parameters_.weights(node_.parameters[index], channels_);
  }
  Values gradient_of(TensorIndex index) const {
    return parameters_.gradients(node_.parameters[index], channels_);
  }

  Norm norm() const {
    return {.gamma = tensor(kGamma),
            .beta = tensor(kBeta),
            .running_mean = tensor(kRunningMean),
            .running_variance = tensor(kRunningVariance),
            .mean = mean_,
            .inverse_deviation = inverse_deviation_,
            .offset = offset_,
            .slope = slope_,
            .totals = totals_,
            .eps = node_.layer.eps,
            .momentum = node_.layer.momentum,
            .activation = node_.activation};
  }

  void add_peers(const Context& context, NormPass pass) const {
    if (!context.sum_over_peers) return;
    context.sum_over_peers({totals_, totals_size()});
    context.queue.launch(SettleNorm{norm(), pass});
  }

  void pass_back(const Context& context, const Input& to, Values gradient,
                 bool through_statistics) const {
    context.queue.launch(NormaliseBackward{norm(), to->grid(context), to->value, gradient,
                                           through_statistics, to.sink()});
  }

  const Node& node_;
  const Parameters& parameters_;
  Input input_;
  /// What the statistics are of.
  Input measured_;
  Port output_;
  int channels_;
  /// See Norm.
  Values mean_;
  Values inverse_deviation_;
  Values offset_;
  Values slope_;
  double* totals_ = nullptr;
};

}  // namespace

std::unique_ptr<Op> make_batch_norm(const OpSetup& setup) {
  return std::make_unique<BatchNormOp>(setup);
}

}  // namespace paceline::cuda
