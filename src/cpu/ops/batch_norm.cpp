#include <cmath>

#include "cpu/ops/op.h"

namespace paceline::cpu {
namespace {

/// Sums run in fp32 over at most this many pixels, and in fp64 from there.
constexpr int kPixelsPerSum = 1024;

/// The node's tensors, and then its derived values: one per channel of each.
enum TensorIndex { kGamma, kBeta, kRunningMean, kRunningVariance, kTensorCount };
enum DerivedIndex { kMean, kScale, kOffset, kSlope, kZero, kDerivedCount };

class BatchNorm final : public Op {
 public:
  explicit BatchNorm(const OpSetup& setup)
      : kernels_(setup.kernels),
        input_(setup.inputs.front()),
        measured_(setup.inputs.back()),
        output_(setup.output),
        node_(setup.node),
        training_(setup.node.needs_gradient),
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
    if (training_) return;
    for_own_channels(context, [&](int channel) {
      set_statistics(context, channel, tensor(context, kRunningMean)[channel],
                     tensor(context, kRunningVariance)[channel]);
    });
  }

  void gather(Context& context) override {
    std::vector<double>& sums = sums_[context.thread];
    for_pieces(
        context, *measured_.port, [&](int first, Area area, float* distances, float* squares) {
          const Pixels x = measured_->values(context).from(first);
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
    const double count = add_peers(context);
    for_own_channels(context, [&](int channel) {
      const double mean = totals_[channel] / count;
      const double variance = std::max(totals_[channels_ + channel] / count - mean * mean, 0.0);
      set_statistics(context, channel, mean, variance);
      track(tensor(context, kRunningMean)[channel], mean);
      track(tensor(context, kRunningVariance)[channel], variance * count / (count - 1));
    });
  }

  void forward(Context& context) override {
    kernels_.normalise(output_.area(context), affine(context), input_->values(context),
                       output_.values(context));
  }

  void gather_backward(Context& context) override {
    std::vector<double>& sums = sums_[context.thread];
    for_pieces(context, output_, [&](int first, Area area, float* gradients, float* products) {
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
    for_own_channels(context, [&](int channel) {
      context.own_gradients[tensors_[kBeta] + channel] = static_cast<float>(totals_[channel]);
      context.own_gradients[tensors_[kGamma] + channel] =
          static_cast<float>(totals_[channels_ + channel] * inverse_deviation_[channel]);
    });
    const double count = add_peers(context);
    for_own_channels(context, [&](int channel) {
      const double inverse = inverse_deviation_[channel];
      derived(context, kOffset)[channel] = static_cast<float>(totals_[channel] / count);
      derived(context, kSlope)[channel] =
          static_cast<float>(totals_[channels_ + channel] / count * inverse * inverse);
    });
  }

  void backward(Context& context) override {
    if (!input_->needs_gradient) return;
    const float* offset = derived(context, kOffset);
    const float* slope = derived(context, kSlope);
    if (node_.inputs.size() == 1) return pass_back(context, input_, offset, slope, true);
    // The pool's values get the gradient itself, and all values what passes through the statistics.
    const float* zeros = derived(context, kZero);
    pass_back(context, input_, zeros, zeros, true);
    pass_back(context, measured_, offset, slope, false);
  }

 private:
  void pass_back(const Context& context, const Input& to, const float* offset, const float* slope,
                 bool with_gradient) const {
    kernels_.normalise_backward(
        to->area(context), affine(context), offset, slope, to->values(context),
        with_gradient ? output_.gradients(context) : Pixels{}, to.sink(context));
  }

  template <class Action>
  void for_own_channels(const Context& context, const Action& action) const {
    const Range own = context.share_by_lines({0, channels_});
    for (auto channel = static_cast<int>(own.begin); channel < own.end; ++channel) action(channel);
  }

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
  void for_pieces(const Context& context, const Port& port, const Action& action) const {
    const int pixels = port.area(context).pixels;
    for (int first = 0; first < pixels; first += kPixelsPerSum) {
      std::fill_n(context.scratch, 2 * pitch_, 0);
      action(first, Area{std::min(kPixelsPerSum, pixels - first), channels_}, context.scratch,
             context.scratch + pitch_);
    }
  }

  /// Moves the threads' sums into totals_.
  void collect(const Context& context) {
    for_own_channels(context, [&](int channel) {
      for (const int index : {channel, channels_ + channel}) {
        totals_[index] = 0;
        for (std::vector<double>& sums : sums_) totals_[index] += std::exchange(sums[index], 0);
      }
    });
  }

  /// Adds the other learners' totals, if there are any. Returns how many pixels all are over.
  double add_peers(const Context& context) {
    const auto pixels =
        static_cast<double>(context.samples.size() * measured_->layout.shape.pixels());
    if (context.reducer == nullptr) return pixels;
    context.team->barrier();
    if (context.thread == 0) {
      totals_.back() = pixels;
      context.reducer->sum(totals_);
    }
    context.team->barrier();
    return totals_.back();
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
  /// What the statistics are of.
  Input measured_;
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
