#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "data/dataset.h"
#include "graph/network.h"
#include "learner/learner.h"
#include "paceline/error.h"
#include "paceline/evaluation.h"

namespace paceline {

/// Under mse, a class's odds are its output, but at least this.
inline constexpr double kLeastOdds = 1e-12;

/// The model overflowed on a sample, which the message names.
class NonFiniteOutput : public RunError {
 public:
  using RunError::RunError;
};

/// The size of one Evaluation, which grows with the square of the classes.
double evaluation_bytes(int classes);

/// What the model made of one sample.
struct Outcome {
  uint32_t row = 0;
  double loss = 0;
  /// The class and its probability, or for regression only the value.
  int guess = 0;
  double value = 0;
};

/// Single samples that say more than the scores.
struct Findings {
  /// The mistakes with the highest loss, from the worst on.
  std::vector<Outcome> worst;
  /// For regression: some hundreds, from all over the rows.
  std::vector<Outcome> spread;
};

/// Scores `rows`, which must not be empty. Throws NonFiniteOutput.
Evaluation evaluate(Learner& learner, const Dataset& data, std::span<const uint32_t> rows,
                    const Head& head, Findings* findings = nullptr);

/// Besides the loss, by their names in files: the accuracy, or the errors.
std::vector<std::pair<const char*, double>> named_scores(const Evaluation& evaluation);

/// Leaves the names and ids empty. Throws NonFiniteOutput.
Predictions predict(Learner& learner, const Dataset& data, std::span<const uint32_t> rows,
                    const Head& head);

}  // namespace paceline
