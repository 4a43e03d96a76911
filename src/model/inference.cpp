#include "model/inference.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "model/finite.h"

namespace paceline {
namespace {

/// One sample's class probabilities.
class Softmax {
 public:
  explicit Softmax(std::span<const float> logits)
      : logits_(logits),
        best_(static_cast<int>(std::max_element(logits.begin(), logits.end()) - logits.begin())) {
    double sum = 0;
    for (const double logit : logits) sum += std::exp(logit - logits[best_]);
    log_sum_ = std::log(sum);
  }

  int best() const { return best_; }
  /// The negative logarithm of a class's probability.
  double loss(int label) const { return log_sum_ + (double{logits_[best_]} - logits_[label]); }

 private:
  std::span<const float> logits_;
  int best_;
  double log_sum_;
};

/// Calls `visit(row, softmax)` for each row in turn, with few logits in memory at a time.
template <class Visit>
void for_each_output(Learner& learner, const Dataset& data, std::span<const uint32_t> rows,
                     size_t classes, const Visit& visit) {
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
      visit(chunk[i], Softmax(logits));
    }
  }
}

}  // namespace

double evaluation_bytes(int classes) {
  return static_cast<double>(classes) * classes * sizeof(int64_t);
}

Evaluation evaluate(Learner& learner, const Dataset& data, std::span<const uint32_t> rows,
                    int classes) {
  Evaluation result{.samples = std::ssize(rows)};
  result.confusion.assign(classes, std::vector<int64_t>(classes));
  for_each_output(learner, data, rows, classes, [&](uint32_t row, const Softmax& output) {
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
                    int classes) {
  Predictions result;
  result.labels.reserve(rows.size());
  result.probabilities.reserve(rows.size() * classes);
  for_each_output(learner, data, rows, classes, [&](uint32_t /*row*/, const Softmax& output) {
    result.labels.push_back(output.best());
    for (int label = 0; label < classes; ++label) {
      result.probabilities.push_back(static_cast<float>(std::exp(-output.loss(label))));
    }
  });
  return result;
}

}  // namespace paceline
