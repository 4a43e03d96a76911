#include "reference/trainer.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <stdexcept>
#include <utility>

#include "reference/layers.h"

namespace paceline::reference {
namespace {

Sequence fitting_layers(const ModelSettings& model, Shape input, const Arrays& tensors) {
  std::optional<Sequence> layers = lay_out(model.layers, input);
  if (!layers) throw std::invalid_argument("the layers do not fit " + input.text());
  const std::vector<TensorInfo> needed = list_tensors(*layers);
  for (const TensorInfo& info : needed) {
    if (!tensors.contains(info.name) || std::ssize(tensors.at(info.name)) != info.size()) {
      throw std::invalid_argument(info.name + " is missing or has the wrong size");
    }
  }
  if (tensors.size() != needed.size()) throw std::invalid_argument("there are too many tensors");
  return std::move(*layers);
}

double log_sum_exp(std::span<const double> logits) {
  const double largest = *std::max_element(logits.begin(), logits.end());
  double sum = 0;
  for (const double logit : logits) sum += std::exp(logit - largest);
  return largest + std::log(sum);
}

/// Adds the loss and the hits to `outcome`, and returns the loss's gradient.
Samples cross_entropy(const Samples& logits, const std::vector<int32_t>& labels, double smoothing,
                      Outcome& outcome) {
  const int classes = static_cast<int>(logits.shape.size());
  Samples gradient(logits.count, logits.shape);
  for (int sample = 0; sample < logits.count; ++sample) {
    const size_t first = logits.index(sample, 0, 0, 0);
    const auto row = std::span(logits.values).subspan(first, classes);
    const double log_total = log_sum_exp(row);
    for (int c = 0; c < classes; ++c) {
      const double target = smoothing / classes + (c == labels[sample] ? 1 - smoothing : 0);
      const double log_probability = row[c] - log_total;
      outcome.loss -= target * log_probability / logits.count;
      gradient.values[first + c] = (std::exp(log_probability) - target) / logits.count;
    }
    if (std::max_element(row.begin(), row.end()) - row.begin() == labels[sample]) ++outcome.correct;
  }
  return gradient;
}

}  // namespace

Trainer::Trainer(const ModelSettings& model, const OptimizerSettings& optimizer, Shape input,
                 Arrays tensors)
    : layers_(fitting_layers(model, input, tensors)),
      label_smoothing_(model.label_smoothing),
      optimizer_(optimizer),
      tensors_(std::move(tensors)) {}

Outcome Trainer::gradient(const LabelledBatch& batch) const {
  Pass pass;
  pass.tensors = &tensors_;
  pass.training = batch.moment;
  const Applied net = apply_layers(layers_, batch.inputs, pass);
  Outcome outcome;
  net.backward(cross_entropy(net.output, batch.labels, label_smoothing_, outcome));
  outcome.gradients = std::move(pass.gradients);
  outcome.statistics = std::move(pass.statistics);
  outcome.margin = pass.margin;
  return outcome;
}

Outcome Trainer::step(const LabelledBatch& batch, double rate_factor) {
  Outcome outcome = gradient(batch);
  for (const auto& [name, gradients] : outcome.gradients) {
    TensorOptimizer& optimizer = optimizers_.try_emplace(name, optimizer_).first->second;
    optimizer.step(tensors_.at(name), gradients, rate_factor);
  }
  for (const auto& [name, values] : outcome.statistics) tensors_.at(name) = values;
  return outcome;
}

Samples Trainer::infer(const Samples& inputs) const {
  Pass pass;
  pass.tensors = &tensors_;
  return apply_layers(layers_, inputs, pass).output;
}

}  // namespace paceline::reference
