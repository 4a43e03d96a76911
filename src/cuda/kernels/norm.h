#pragma once

#include <algorithm>

#include "cuda/kernels/activation.h"
#include "cuda/kernels/block.h"
#include "cuda/kernels/grid.h"

// Batch norm.

namespace paceline::cuda {

/// Two sums for each channel of a quad.
using QuadSums = Pack<double, 2 * kQuad>;

enum class NormPass { kForward, kBackward, kInference };

/// A layer's numbers. All but `totals` have one for each channel.
struct Norm {
  Values gamma;
  Values beta;
  Values running_mean;
  Values running_variance;
  /// Of the batch, or in inference the running ones.
  Values mean;
  Values inverse_deviation;
  /// Backward: what passes through the mean, and for each unit of distance from it, the variance.
  Values offset;
  Values slope;
  /// Two sums for each channel, then the count of their pixels. They are what peers add up.
  double* totals;
  double eps;
  double momentum;
  Activation activation;

  PACELINE_ELEMENTWISE int channels() const { return gamma.channels; }

  /// From the totals, which are over `count` pixels, to the numbers above.
  PACELINE_ELEMENTWISE void settle(NormPass pass, int channel, double count) const {
    const double first = totals[channel] / count;
    const double second = totals[channels() + channel] / count;
    if (pass == NormPass::kBackward) {
      const double inverse = inverse_deviation.at(channel);
      offset.set(channel, static_cast<float>(first));
      slope.set(channel, static_cast<float>(second * inverse * inverse));
      return;
    }
    const double variance = std::max(second - first * first, 0.0);
    use_statistics(channel, first, variance);
    track(running_mean, channel, first);
    track(running_variance, channel, variance * count / (count - 1));
  }

  PACELINE_ELEMENTWISE void use_statistics(int channel, double centre, double variance) const {
    mean.set(channel, static_cast<float>(centre));
    inverse_deviation.set(channel, static_cast<float>(1 / std::sqrt(variance + eps)));
  }

  PACELINE_ELEMENTWISE void track(Values running, int channel, double value) const {
    const double old = running.at(channel);
    running.set(channel, static_cast<float>(old + momentum * (value - old)));
  }

  /// Stores a quad's sums over `pixels`, and settles them if there are no peers to wait for.
  PACELINE_ELEMENTWISE void note(NormPass pass, int quad, const QuadSums& sums, int pixels,
                                 bool alone) const {
    if (quad == 0) totals[2 * channels()] = pixels;
    for (int i = 0, channel = quad * kQuad; i < kQuad && channel < channels(); ++i, ++channel) {
      totals[channel] = sums[i];
      totals[channels() + channel] = sums[kQuad + i];
      if (alone) settle(pass, channel, pixels);
    }
  }
};

/// What a layer does to one quad of channels.
struct Affine {
  Quad mean;
  Quad scale;
  Quad shift;
  Activation activation;

  PACELINE_ELEMENTWISE Affine(const Norm& norm, int channel)
      : mean(norm.mean.load(0, channel)),
        scale(norm.gamma.load(0, channel)),
        shift(norm.beta.load(0, channel)),
        activation(norm.activation) {
    const Quad inverse = norm.inverse_deviation.load(0, channel);
    for (int i = 0; i < kQuad; ++i) scale[i] *= inverse[i];
  }

  PACELINE_ELEMENTWISE Quad normalised(const Quad& x) const {
    return quad_of([&](int i) { return std::fma(x[i] - mean[i], scale[i], shift[i]); });
  }

  /// The gradient ahead of the activation. Working the output out again spares reading it.
  PACELINE_ELEMENTWISE Quad pass_back(const Quad& x, const Quad& gradient) const {
    const Quad y = normalised(x);
    return passed_back(activation, activation == Activation::kGelu ? y : monotonic(activation, y),
                       gradient);
  }
};

/// Sums the values and their squares.
struct NormMoments {
  using Total = QuadSums;
  static constexpr bool kTermsAdjacent = false;

  Norm norm;
  Grid grid;
  Values input;
  bool alone;

  PACELINE_ELEMENTWISE int outputs() const { return grid.quads.value(); }
  PACELINE_ELEMENTWISE int terms() const { return grid.pixels(); }

  /// Distances from a thread's first value lose few digits in fp32, even if the mean is large.
  PACELINE_ELEMENTWISE Total sum(int quad, Terms pixels) const {
    if (pixels.first >= pixels.end) return {};
    const Quad origin = input.load(pixels.first, quad * kQuad);
    Quad distances{};
    Quad squares{};
    int count = 1;
    for (int pixel = pixels.first + pixels.step; pixel < pixels.end; pixel += pixels.step) {
      const Quad x = input.load(pixel, quad * kQuad);
      for (int i = 0; i < kQuad; ++i) {
        distances[i] += x[i] - origin[i];
        squares[i] += (x[i] - origin[i]) * (x[i] - origin[i]);
      }
      ++count;
    }
    Total total{};
    for (int i = 0; i < kQuad; ++i) {
      total[i] = distances[i] + count * double{origin[i]};
      total[kQuad + i] = squares[i] + origin[i] * (distances[i] + total[i]);
    }
    return total;
  }

  PACELINE_ELEMENTWISE void finish(int quad, const Total& total) const {
    norm.note(NormPass::kForward, quad, total, terms(), alone);
  }
};

/// Sums the gradients, and their products with the distances from the mean.
struct NormGradientMoments {
  using Total = QuadSums;
  static constexpr bool kTermsAdjacent = false;

  Norm norm;
  Grid grid;
  Values input;
  Values gradient;
  Values gamma_gradient;
  Values beta_gradient;
  /// Those that the statistics are of, which are more where a pool came first.
  int measured_pixels;
  bool alone;

  PACELINE_ELEMENTWISE int outputs() const { return grid.quads.value(); }
  PACELINE_ELEMENTWISE int terms() const { return grid.pixels(); }

  PACELINE_ELEMENTWISE Total sum(int quad, Terms pixels) const {
    const Affine affine(norm, quad * kQuad);
    Quad gradients{};
    Quad products{};
    for (int pixel = pixels.first; pixel < pixels.end; pixel += pixels.step) {
      const Quad x = input.load(pixel, quad * kQuad);
      const Quad passed = affine.pass_back(x, gradient.load(pixel, quad * kQuad));
      gradients += passed;
      for (int i = 0; i < kQuad; ++i) products[i] += passed[i] * (x[i] - affine.mean[i]);
    }
    Total total{};
    for (int i = 0; i < kQuad; ++i) {
      total[i] = gradients[i];
      total[kQuad + i] = products[i];
    }
    return total;
  }

  /// The tensors' gradients are of this worker's samples alone, like all the others.
  PACELINE_ELEMENTWISE void finish(int quad, const Total& total) const {
    const int channel = quad * kQuad;
    const Quad inverse = norm.inverse_deviation.load(0, channel);
    beta_gradient.store(0, channel, quad_of([&](int i) { return static_cast<float>(total[i]); }));
    gamma_gradient.store(0, channel, quad_of([&](int i) {
                           return static_cast<float>(total[kQuad + i]) * inverse[i];
                         }));
    norm.note(NormPass::kBackward, quad, total, measured_pixels, alone);
  }
};

/// Follows the sum over the peers, or in inference takes the place of all sums.
struct SettleNorm {
  Norm norm;
  NormPass pass;

  PACELINE_ELEMENTWISE int items() const { return norm.channels(); }
  PACELINE_ELEMENTWISE void operator()(int channel) const {
    if (pass == NormPass::kInference) {
      norm.use_statistics(channel, norm.running_mean.at(channel),
                          norm.running_variance.at(channel));
    } else {
      norm.settle(pass, channel, norm.totals[2 * norm.channels()]);
    }
  }
};

struct Normalise {
  Norm norm;
  Grid grid;
  Values input;
  Values output;

  PACELINE_ELEMENTWISE int items() const { return grid.cells(); }

  PACELINE_ELEMENTWISE void operator()(int item) const {
    const Cell cell = grid.cell(item);
    const Quad y = Affine(norm, cell.channel).normalised(input.load(cell.pixel, cell.channel));
    output.store(cell.pixel, cell.channel, activated(norm.activation, y));
  }
};

/// Where a pool came first, its values get the gradient itself, and all the values get what passes
/// through the statistics. Otherwise one launch does both.
struct NormaliseBackward {
  Norm norm;
  Grid grid;
  Values input;
  /// Absent for the statistics' part alone.
  Values gradient;
  bool through_statistics;
  Sink input_gradient;

  PACELINE_ELEMENTWISE int items() const { return grid.cells(); }

  PACELINE_ELEMENTWISE void operator()(int item) const {
    const Cell cell = grid.cell(item);
    const Affine affine(norm, cell.channel);
    const Quad x = input.load(cell.pixel, cell.channel);
    Quad passed{};
    if (gradient) passed = affine.pass_back(x, gradient.load(cell.pixel, cell.channel));
    if (through_statistics) {
      const Quad offset = norm.offset.load(0, cell.channel);
      const Quad slope = norm.slope.load(0, cell.channel);
      for (int i = 0; i < kQuad; ++i) passed[i] -= offset[i] + slope[i] * (x[i] - affine.mean[i]);
    }
    input_gradient.put(cell.pixel, cell.channel,
                       quad_of([&](int i) { return passed[i] * affine.scale[i]; }));
  }
};

}  // namespace paceline::cuda
