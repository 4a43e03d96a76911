#pragma once

#include <cstdint>
#include <span>

#include "data/dataset.h"
#include "graph/network.h"
#include "learner/learner.h"
#include "paceline/error.h"
#include "paceline/evaluation.h"

namespace paceline {

/// The model overflowed on a sample, which the message names.
class NonFiniteOutput : public RunError {
 public:
  using RunError::RunError;
};

/// The size of one Evaluation, which grows with the square of the classes.
double evaluation_bytes(int classes);

/// Scores `rows`, which must not be empty. Throws NonFiniteOutput.
Evaluation evaluate(Learner& learner, const Dataset& data, std::span<const uint32_t> rows,
                    Head head);

/// Throws NonFiniteOutput.
Predictions predict(Learner& learner, const Dataset& data, std::span<const uint32_t> rows,
                    Head head);

}  // namespace paceline
