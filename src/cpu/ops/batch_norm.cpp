#include <cmath>

#include "cpu/ops/op.h"

namespace paceline::cpu {
namespace {

/// Sums run in fp32 over at most this many pixels, and in fp64 from there.
constexpr int kPixelsPerSum = 1024;

/// The node's tensors, and then its derived values: one per channel of each.
enum TensorIndex { kGamma, kBeta, kRunningMean, kRunningVariance, kTensorCount };
enum DerivedIndex { kMean, kScale, kOffset, kSlope, kDerivedCount };

class BatchNorm final : public Op {
 public:
  explicit BatchNorm(const OpSetup& setup)
      : kernels_(setup.kernels),
        input_(setup.inputs.front()),
        output_(setup.output),
        node_(setup.node),
        training_(setup.mode == Mode::kTraining),
        channels_(node_.shape.channels),
        pitch_(output_.layout.pitch),
        derived_(setup.needs.ask_derived(kDerivedCount * pitch_)),
        // With a spare cache line, so that threads share none.
        sums_(setup.threads, std::vector<double>(2 * channels_ + kLine)),
        totals_(2 * channels_ + 1),
        inverse_deviation_(channels_) {
    for (int index = 0; index < kTensorCount; ++index) tensors_[index] = setup.tensor(index);
    setup.needs.ask_scratch(2 * pitch_);
  }

  void derive(Context& context) override {
    if (training_ || context.thread != 0) return;
    for (int channel = 0; channel < channels_; ++channel) {
      set_statistics(context, channel, tensor(context, kRunningMean)[channel],
                     tensor(context, kRunningVariance)[channel]);
    }
  }

  void gather(Context& context) override {
    std::vector<double>& sums = sums_[context.thread];
    for_pieces(context, [&](int first, Area area, float* distances, float* squares) {
      const Pixels x = input_->values(context).from(first);
      kernels_.moments(area, x, distances, squares);
      for (int channel = 0; channel < channels_; ++channel) {
        const double origin = x[0][channel];
        const double sum = distances[channel] + area.pixels * origin;
        sums[channel] += sum;
        sums[channels_ + channel] += squares[channel] + origin * (distances[channel] + sum);
      }
    });
  }

  void merge(Context& context) override {
    collect(context);
    share(context);
    const double count = totals_.back();
    for (int channel = 0; channel < channels_; ++channel) {
      const double mean = totals_[channel] / count;
      const double variance = std::max(totals_[channels_ + channel] / count - mean * mean, 0.0);
      set_statistics(context, channel, mean, variance);
      track(tensor(context, kRunningMean)[channel], mean);
      track(tensor(context, kRunningVariance)[channel], variance * count / (count - 1));
    }
  }

  void forward(Context& context) override {
    kernels_.normalise(output_.area(context), affine(context), input_->values(context),
                       output_.values(context));
  }

  void gather_backward(Context& context) override {
    std::vector<double>& sums = sums_[context.thread];
    for_pieces(context, [&](int first, Area area, float* gradients, float* products) {
      kernels_.gradient_moments(area, affine(context), input_->values(context).from(first),
                                output_.gradients(context).from(first), gradients, products);
      for (int channel = 0; channel < channels_; ++channel) {
        sums[channel] += gradients[channel];
        sums[channels_ + channel] += products[channel];
      }
    });
  }

  void merge_backward(Context& context) override {
    collect(context);
    // Before the peers' sums come in: their gradients are added to ours later.
    for (int channel = 0; channel < channels_; ++channel) {
      context.own_gradients[tensors_[kBeta] + channel] = static_cast<float>(totals_[channel]);
      context.own_gradients[tensors_[kGamma] + channel] =
          static_cast<float>(totals_[channels_ + channel] * inverse_deviation_[channel]);
    }
    share(context);
    const double count = totals_.back();
    for (int channel = 0; channel < channels_; ++channel) {
      const double inverse = inverse_deviation_[channel];
      derived(context, kOffset)[channel] = static_cast<float>(totals_[channel] / count);
      derived(context, kSlope)[channel] =
          static_cast<float>(totals_[channels_ + channel] / count * inverse * inverse);
    }
  }

  void backward(Context& context) override {
    if (!input_->needs_gradient) return;
    kernels_.normalise_backward(output_.area(context), affine(context), derived(context, kOffset),
                                derived(context, kSlope), input_->values(context),
                                output_.gradients(context), input_.sink(context));
  }

 private:
  float* tensor(const Context& context, TensorIndex index) const {
    return context.weights + tensors_[index];
  }

  float* derived(const Context& context, DerivedIndex index) const {
    return context.derived_weights + derived_ + index * pitch_;
  }

  Affine affine(const Context& context) const {
    return {derived(context, kMean), derived(context, kScale), tensor(context, kBeta),
            node_.activation};
  }

  /// Calls `action(first pixel, area, sums, other sums)` over the tile, with the sums at zero.
  template <class Action>
  void for_pieces(const Context& context, const Action& action) const {
    const int pixels = output_.area(context).pixels;
    for (int first = 0; first < pixels; first += kPixelsPerSum) {
      std::fill_n(context.scratch, 2 * pitch_, 0);
      action(first, Area{std::min(kPixelsPerSum, pixels - first), channels_}, context.scratch,
             context.scratch + pitch_);
    }
  }

  /// Moves the threads' sums into totals_, whose last value counts the pixels.
  void collect(const Context& context) {
    std::fill(totals_.begin(), totals_.end(), 0);
    for (std::vector<double>& sums : sums_) {
      for (int index = 0; index < 2 * channels_; ++index) totals_[index] += sums[index];
      std::fill(sums.begin(), sums.end(), 0);
    }
    totals_.back() = static_cast<double>(context.samples.size() * node_.shape.pixels());
  }

  void share(const Context& context) {
    if (context.reducer != nullptr) context.reducer->sum(totals_);
  }

  void set_statistics(const Context& context, int channel, double mean, double variance) {
    inverse_deviation_[channel] = 1 / std::sqrt(variance + node_.layer.eps);
    derived(context, kMean)[channel] = static_cast<float>(mean);
    derived(context, kScale)[channel] =
        static_cast<float>(tensor(context, kGamma)[channel] * inverse_deviation_[channel]);
  }

  void track(float& running, double value) const {
    running = static_cast<float>(running + node_.layer.momentum * (value - running));
  }

  const Kernels& kernels_;
  Input input_;
  const Port& output_;
  const Node& node_;
  bool training_;
  int channels_;
  int64_t pitch_;
  int64_t derived_;
  std::array<int64_t, kTensorCount> tensors_{};
  /// For each thread, two sums per channel.
  std::vector<std::vector<double>> sums_;
  std::vector<double> totals_;
  std::vector<double> inverse_deviation_;
};

}  // namespace

std::unique_ptr<Op> make_batch_norm(const OpSetup& setup) {
  return std::make_unique<BatchNorm>(setup);
}

}  // namespace paceline::cpu
