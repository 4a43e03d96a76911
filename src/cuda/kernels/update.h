#pragma once

#include "cuda/kernels/block.h"
#include "cuda/kernels/step.h"
#include "cuda/kernels/values.h"

namespace paceline::cuda {

PACELINE_ELEMENTWISE Group group_of(const Update& update, int index) {
  const Group* group = update.groups;
  if (group == nullptr) return {};
  while (group->end <= static_cast<size_t>(index)) ++group;
  return *group;
}

/// The squared length that clipping measures.
struct GradientSquares {
  using Total = double;
  static constexpr bool kTermsAdjacent = true;

  int count;
  const float* gradients;
  const StepRecord* step;
  double* squares;

  PACELINE_ELEMENTWISE static int outputs() { return 1; }
  PACELINE_ELEMENTWISE int terms() const { return count; }

  PACELINE_ELEMENTWISE Total sum(int /*output*/, Terms weights) const {
    Total total = 0;
    for (int index = weights.first; index < weights.end; index += weights.step) {
      const double gradient = gradients[index];
      if (!group_of(step->update, index).frozen()) total += gradient * gradient;
    }
    return total;
  }

  PACELINE_ELEMENTWISE void finish(int /*output*/, Total total) const { *squares = total; }
};

/// One launch for all the parameters.
struct UpdateWeights {
  int count;
  float* weights;
  const float* gradients;
  const StepRecord* step;
  /// Null unless the gradient's length is clipped.
  const double* squares;
  /// The libraries' bf16 copy. May be absent.
  Values rounded;

  PACELINE_ELEMENTWISE int items() const { return count; }

  PACELINE_ELEMENTWISE void operator()(int index) const {
    const Update update = squares != nullptr ? clipped(step->update, *squares) : step->update;
    update_alike(for_group(update, group_of(update, index)), weights, gradients + index, index, 1);
    if (rounded) rounded.set(index, weights[index]);
  }
};

}  // namespace paceline::cuda
