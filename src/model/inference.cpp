#include "model/inference.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "model/finite.h"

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
    constexpr double kLeast = 1e-12;
    const double value = values_[label];
    return loss_ == Loss::kMse ? std::max(value, kLeast) : std::exp(value - values_[best_]);
  }

  std::span<const float> values_;
  Loss loss_;
  int best_;
  double total_odds_ = 0;
};

/// Calls `visit(row, output)` for each row in turn, with few logits in memory at a time.
template <class Visit>
void for_each_output(Learner& learner, const Dataset& data, std::span<const uint32_t> rows,
                     Head head, const Visit& visit) {
  const size_t classes = head.classes;
  constexpr size_t kMostLogits = size_t{1} << 16;
  const size_t chunk_rows = std::min(rows.size(), std::max<size_t>(64, kMostLogits / classes));
  std::vector<float> buffer(chunk_rows * classes);
  for (size_t begin = 0; begin < rows.size(); begin += chunk_rows) {
    const auto chunk = rows.subspan(begin, std::min(chunk_rows, rows.size() - begin));
    learner.infer(data, chunk, {buffer.data(), chunk.size() * classes});
    for (size_t i = 0; i < chunk.size(); ++i) {
      const auto logits = std::span(buffer).subspan(i * classes, classes);
      if (!all_finite(logits)) {
        throw NonFiniteOutput(fmt::format("the model's output for sample {} of {} is not finite",
                                          chunk[i],
                                          data.origin.empty() ? "the data" : data.origin));
      }
      visit(chunk[i], Output(logits, head.loss));
    }
  }
}

}  // namespace

double evaluation_bytes(int classes) {
  return static_cast<double>(classes) * classes * sizeof(int64_t);
}

Evaluation evaluate(Learner& learner, const Dataset& data, std::span<const uint32_t> rows,
                    Head head) {
  Evaluation result{.samples = std::ssize(rows)};
  result.confusion.assign(head.classes, std::vector<int64_t>(head.classes));
  for_each_output(learner, data, rows, head, [&](uint32_t row, const Output& output) {
    const int label = data.labels[row];
    result.loss += output.loss(label);
    result.accuracy += output.best() == label ? 1 : 0;
    ++result.confusion[label][output.best()];
  });
  result.loss /= static_cast<double>(result.samples);
  result.accuracy /= static_cast<double>(result.samples);
  return result;
}

Predictions predict(Learner& learner, const Dataset& data, std::span<const uint32_t> rows,
                    Head head) {
  Predictions result;
  result.labels.reserve(rows.size());
  result.probabilities.reserve(rows.size() * head.classes);
  for_each_output(learner, data, rows, head, [&](uint32_t /*row*/, const Output& output) {
    result.labels.push_back(output.best());
    for (int label = 0; label < head.classes; ++label) {
      result.probabilities.push_back(static_cast<float>(output.probability(label)));
    }
  });
  return result;
}

}  // namespace paceline
