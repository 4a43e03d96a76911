// Softmax regression, written out by hand and trained by elastic averaging. Start it with mpirun,
// or alone to simulate four workers.

#include <paceline/paceline.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <memory>
#include <numeric>

#include "clouds.h"

using paceline::Minibatch;
using paceline::TensorViews;

class SoftmaxRegression : public paceline::CustomLearner {
 public:
  explicit SoftmaxRegression(const paceline::Task& task)
      : features_(task.input[0]), classes_(task.outputs) {}

  paceline::Tensors initial_weights() override {
    return {{"weight", {{classes_, features_}, std::vector<float>(classes_ * features_)}}};
  }

  void infer(const Minibatch& batch, const TensorViews& weights,
             std::span<float> outputs) override {
    const float* weight = weights.at("weight").values.data();
    for (int64_t sample = 0; sample < batch.size; ++sample) {
      const float* input = &batch.inputs[sample * features_];
      for (int64_t label = 0; label < classes_; ++label)
        outputs[sample * classes_ + label] =
            std::inner_product(input, input + features_, weight + label * features_, 0.0F);
    }
  }

  double gradient(const Minibatch& batch, const TensorViews& weights, const TensorViews& gradients,
                  std::span<float> outputs) override {
    infer(batch, weights, outputs);
    const std::span<float> gradient = gradients.at("weight").values;
    double loss = 0;
    for (int64_t sample = 0; sample < batch.size; ++sample) {
      const std::span<float> logits = outputs.subspan(sample * classes_, classes_);
      const double log_total = log_sum_exp(logits);
      loss += log_total - logits[batch.labels[sample]];
      for (int64_t label = 0; label < classes_; ++label) {
        const double error =
            std::exp(logits[label] - log_total) - (label == batch.labels[sample] ? 1 : 0);
        for (int64_t i = 0; i < features_; ++i)
          gradient[label * features_ + i] +=
              error * batch.inputs[sample * features_ + i] / batch.size;
      }
    }
    return loss / batch.size;
  }

 private:
  static double log_sum_exp(std::span<const float> logits) {
    const double highest = std::ranges::max(logits);
    double total = 0;
    for (const float logit : logits) total += std::exp(logit - highest);
    return highest + std::log(total);
  }

  int64_t features_;
  int64_t classes_;
};

constexpr const char* kRecipe = R"(
train = { epochs = 5, batch_size = 128 }
optimizer = { learning_rate = 0.1, momentum = 0.9 }
parallel = { strategy = "elastic", period = 4 }
)";

int main() try {
  const Clouds training(6000, 1);
  const Clouds test(1500, 2);
  paceline::TrainOptions options{.write_files = false};
  options.learner = [](const paceline::Task& task) {
    return std::make_unique<SoftmaxRegression>(task);
  };
  if (!paceline::is_launched()) options.compute.workers = {.count = 4, .simulate = true};

  const paceline::TrainResult result = paceline::train(
      {.text = kRecipe}, {.train = training.samples(), .test = test.samples()}, options);
  if (paceline::worker_rank().value_or(0) == 0)
    std::cout << result.parallel->workers << " workers, accuracy " << result.test->accuracy << '\n';
  paceline::leave_workers();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  paceline::abort_workers(1);
  return 1;
}
