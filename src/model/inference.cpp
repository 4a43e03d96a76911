#include "model/inference.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/finite.h"
#include "data/preprocessing.h"

namespace paceline {
namespace {

/// What the last layer's values say of one sample.
class Output {
 public:
  Output(std::span<const float> values, Loss loss)
      : values_(values),
        loss_(loss),
        best_(static_cast<int>(std::max_element(values.begin(), values.end()) - values.begin())) {
    for (int label = 0; label < std::ssize(values); ++label) total_odds_ += odds(label);
  }

  int best() const { return best_; }
  double probability(int label) const { return odds(label) / total_odds_; }

  double loss(int label) const {
    if (loss_ == Loss::kCrossEntropy)
      return std::log(total_odds_) + (double{values_[best_]} - values_[label]);
    double squares = 0;
    for (int other = 0; other < std::ssize(values_); ++other) {
      const double error = values_[other] - (other == label ? 1.0 : 0.0);
      squares += error * error;
    }
    return squares / static_cast<double>(values_.size());
  }

 private:
  /// Under mse the values estimate probabilities themselves, but may be negative.
  double odds(int label) const {
    const double value = values_[label];
    return loss_ == Loss::kMse ? std::max(value, kLeastOdds) : std::exp(value - values_[best_]);
  }

  std::span<const float> values_;
  Loss loss_;
  int best_;
  double total_odds_ = 0;
};

/// Calls `visit(row, logits)` for each row in turn, with few logits in memory at a time.
template <class Visit>
void for_each_output(Learner& learner, const Dataset& data, std::span<const uint32_t> rows,
                     const Head& head, const Visit& visit) {
  const size_t classes = head.classes;
  constexpr size_t kMostLogits = size_t{1} << 16;
  const size_t chunk_rows = std::min(rows.size(), std::max<size_t>(64, kMostLogits / classes));
  std::vector<float> buffer(chunk_rows * classes);
  for (size_t begin = 0; begin < rows.size(); begin += chunk_rows) {
    const auto chunk = rows.subspan(begin, std::min(chunk_rows, rows.size() - begin));
    learner.infer(data, chunk, {buffer.data(), chunk.size() * classes});
    for (size_t i = 0; i < chunk.size(); ++i) {
      const auto logits = std::span(buffer).subspan(i * classes, classes);
      if (!all_finite(logits) ||
          (head.target && !std::isfinite(static_cast<float>(head.target->target_of(logits[0]))))) {
        throw NonFiniteOutput(
            fmt::format("the model's output for {} is not finite", data.place_of(chunk[i])));
      }
      visit(chunk[i], logits);
    }
  }
}

void note_mistake(Findings* findings, const Outcome& mistake) {
  constexpr size_t kMostKept = 24;
  if (findings == nullptr) return;
  std::vector<Outcome>& worst = findings->worst;
  worst.insert(std::ranges::upper_bound(worst, mistake.loss, std::greater(), &Outcome::loss),
               mistake);
  if (worst.size() > kMostKept) worst.pop_back();
}

Evaluation evaluate_classes(Learner& learner, const Dataset& data, std::span<const uint32_t> rows,
                            const Head& head, Findings* findings) {
  Evaluation result{.samples = std::ssize(rows)};
  result.confusion.assign(head.classes, std::vector<int64_t>(head.classes));
  for_each_output(learner, data, rows, head, [&](uint32_t row, std::span<const float> logits) {
    const Output output(logits, head.loss);
    const int label = data.labels[row];
    const int guess = output.best();
    const double loss = output.loss(label);
    result.loss += loss;
    result.accuracy += guess == label ? 1 : 0;
    ++result.confusion[label][guess];
    if (guess != label) note_mistake(findings, {row, loss, guess, output.probability(guess)});
  });
  result.loss /= static_cast<double>(result.samples);
  result.accuracy /= static_cast<double>(result.samples);
  return result;
}

Evaluation evaluate_values(Learner& learner, const Dataset& data, std::span<const uint32_t> rows,
                           const Head& head, Findings* findings) {
  constexpr size_t kMostSpread = 600;
  const size_t spread_step = rows.size() / kMostSpread + 1;
  size_t seen = 0;
  double squares = 0;
  double distances = 0;
  for_each_output(learner, data, rows, head, [&](uint32_t row, std::span<const float> output) {
    const double value = head.target->target_of(output[0]);
    const double error = value - data.targets[row];
    squares += error * error;
    distances += std::abs(error);
    const Outcome outcome{.row = row, .loss = error * error, .value = value};
    note_mistake(findings, outcome);
    if (findings != nullptr && seen++ % spread_step == 0) findings->spread.push_back(outcome);
  });
  const auto count = static_cast<double>(rows.size());
  const double loss = squares / count;
  Errors errors{std::sqrt(loss), distances / count};
  if (const double variance = target_moments(data, rows).variance; variance > 0)
    errors.r2 = 1 - loss / variance;
  return {.samples = std::ssize(rows), .loss = loss, .errors = errors};
}

}  // namespace

double evaluation_bytes(int classes) {
  return static_cast<double>(classes) * classes * sizeof(int64_t);
}

Evaluation evaluate(Learner& learner, const Dataset& data, std::span<const uint32_t> rows,
                    const Head& head, Findings* findings) {
  return (head.target ? evaluate_values : evaluate_classes)(learner, data, rows, head, findings);
}

std::vector<std::pair<const char*, double>> named_scores(const Evaluation& evaluation) {
  const std::optional<Errors>& errors = evaluation.errors;
  if (!errors) return {{"accuracy", evaluation.accuracy}};
  std::vector<std::pair<const char*, double>> scores{{"rmse", errors->rmse}, {"mae", errors->mae}};
  if (errors->r2) scores.emplace_back("r2", *errors->r2);
  return scores;
}

Predictions predict(Learner& learner, const Dataset& data, std::span<const uint32_t> rows,
                    const Head& head) {
  Predictions result;
  if (head.target) {
    for_each_output(
        learner, data, rows, head, [&](uint32_t /*row*/, std::span<const float> output) {
          result.values.push_back(static_cast<float>(head.target->target_of(output[0])));
        });
    return result;
  }
  result.labels.reserve(rows.size());
  result.probabilities.reserve(rows.size() * head.classes);
  for_each_output(learner, data, rows, head, [&](uint32_t /*row*/, std::span<const float> logits) {
    const Output output(logits, head.loss);
    result.labels.push_back(output.best());
    for (int label = 0; label < head.classes; ++label) {
      result.probabilities.push_back(static_cast<float>(output.probability(label)));
    }
  });
  return result;
}

}  // namespace paceline
