#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <vector>

#include "learner/learner.h"

namespace paceline::testing {

/// Has one weight, whose gradient is -1, so plain SGD at rate 1 makes it count the steps. Losses
/// and logits are whatever the test says. In training, it takes odd rows for class 1.
class ScriptedLearner : public Learner {
 public:
  struct Seen {
    Rows rows;
    int64_t epoch = 0;
    int64_t position = 0;
  };

  /// Of each sample of the step that starts at this weight.
  std::function<double(float weight)> loss = [](float) { return 1.0; };
  std::function<std::vector<float>(float weight, uint32_t row)> logits = [](float, uint32_t) {
    return std::vector<float>{1, 0};
  };
  std::array<float, 1> weight{0};
  std::vector<Seen> batches;
  size_t most_rows_inferred = 0;

  const std::vector<TensorSlot>& slots() const override { return slots_; }
  std::span<float> weights() override { return weight; }
  std::span<float> gradients() override { return gradient_; }

  Tally gradient(const Batch& batch, Reducer* /*reducer*/) override {
    batches.push_back({{batch.rows.begin(), batch.rows.end()}, batch.epoch, batch.position});
    for (size_t i = 0; i < batch.guesses.size(); ++i)
      batch.guesses[i] = static_cast<int32_t>(batch.rows[i] % 2);
    const int64_t samples = std::ssize(batch.rows);
    return {
        .samples = samples, .correct = 1, .loss = loss(weight[0]) * static_cast<double>(samples)};
  }

  void infer(const Dataset& /*data*/, std::span<const uint32_t> rows,
             std::span<float> output) override {
    most_rows_inferred = std::max(most_rows_inferred, rows.size());
    auto next = output.begin();
    for (const uint32_t row : rows) {
      const std::vector<float> values = logits(weight[0], row);
      next = std::copy(values.begin(), values.end(), next);
    }
  }

 private:
  std::vector<TensorSlot> slots_{{"0.weight", {1}, 0, 1}};
  std::array<float, 1> gradient_{-1};
};

}  // namespace paceline::testing
