#pragma once

#include <algorithm>
#include <cfloat>

#include "cuda/kernels/block.h"
#include "cuda/kernels/step.h"
#include "cuda/kernels/values.h"
#include "graph/network.h"

namespace paceline::cuda {

/// What the loss needs of some of a sample's logits. Softmax takes one pass, since odds are scaled
/// anew whenever the highest logit changes.
struct LogitSums {
  float highest = -FLT_MAX;
  /// Of equal logits, the first wins.
  int guess = 0;
  /// Relative to the highest's.
  float odds = 0;
  /// The targets, which are weighted.
  float targets = 0;
  /// Squared errors, or the targets times the logits' distances below the label's.
  float costs = 0;

  PACELINE_ELEMENTWISE LogitSums& operator+=(const LogitSums& other) {
    const float top = std::max(highest, other.highest);
    odds = odds * std::exp(highest - top) + other.odds * std::exp(other.highest - top);
    if (other.highest > highest || (other.highest == highest && other.guess < guess))
      guess = other.guess;
    highest = top;
    targets += other.targets;
    costs += other.costs;
    return *this;
  }
};

/// Softmax with cross-entropy, or squared error: the loss, the guess and the gradient.
struct ClassLoss {
  using Total = LogitSums;
  static constexpr bool kTermsAdjacent = true;

  int samples;
  Values logits;
  /// May be absent.
  Values gradient;
  StepSlot step;
  Loss loss;
  float smoothing;

  PACELINE_ELEMENTWISE int outputs() const { return samples; }
  PACELINE_ELEMENTWISE int terms() const { return logits.channels; }

  /// As in PyTorch, each class's share of the smoothed target is weighted.
  PACELINE_ELEMENTWISE float target(int label, int other) const {
    const float share =
        smoothing / static_cast<float>(terms()) + (other == label ? 1 - smoothing : 0);
    const float* weights = step.record->class_weights;
    return weights != nullptr ? share * weights[other] : share;
  }

  /// A target of 0 is multiplied too, so that any logit that is not finite shows in the loss.
  PACELINE_ELEMENTWISE Total sum(int sample, Terms classes) const {
    const int label = step.samples[sample].label;
    const float labelled = logits.at(sample * terms() + label);
    Total total;
    for (int other = classes.first; other < classes.end; other += classes.step) {
      const float logit = logits.at(sample * terms() + other);
      const float wanted = target(label, other);
      const float cost =
          loss == Loss::kMse ? (logit - wanted) * (logit - wanted) : wanted * (labelled - logit);
      total += {logit, other, 1, wanted, cost};
    }
    return total;
  }

  PACELINE_ELEMENTWISE void finish(int sample, const Total& total, Terms classes) const {
    const int label = step.samples[sample].label;
    const float each = 1 / static_cast<float>(terms());
    if (classes.first == 0) {
      const float surprise =
          std::log(total.odds) + (total.highest - logits.at(sample * terms() + label));
      step.results[sample] = {
          loss == Loss::kMse ? each * total.costs : total.targets * surprise + total.costs,
          total.guess};
    }
    if (!gradient) return;
    const auto share = static_cast<float>(step.record->sample_share);
    for (int other = classes.first; other < classes.end; other += classes.step) {
      const float logit = logits.at(sample * terms() + other);
      const float wanted = target(label, other);
      const float slope =
          loss == Loss::kMse
              ? 2 * each * (logit - wanted)
              : total.targets * std::exp(logit - total.highest) / total.odds - wanted;
      gradient.set(sample * terms() + other, share * slope);
    }
  }
};

/// The gradient is that of the scaled error, and the loss is in the user's units.
struct RegressionLoss {
  int samples;
  Values output;
  /// May be absent.
  Values gradient;
  StepSlot step;
  TargetScale scale;

  PACELINE_ELEMENTWISE int items() const { return samples; }

  PACELINE_ELEMENTWISE void operator()(int sample) const {
    const double error = scale.target_of(output.at(sample)) - step.samples[sample].target;
    step.results[sample] = {error * error, 0};
    if (gradient)
      gradient.set(sample,
                   static_cast<float>(2 * step.record->sample_share * error / scale.deviation));
  }
};

}  // namespace paceline::cuda
