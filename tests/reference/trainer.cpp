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
Samples apply_loss(Loss loss, const Samples& logits, const std::vector<int32_t>& labels,
                   double smoothing, Outcome& outcome) {
  const int classes = static_cast<int>(logits.shape.size());
  Samples gradient(logits.count, logits.shape);
  for (int sample = 0; sample < logits.count; ++sample) {
    const size_t first = logits.index(sample, 0, 0, 0);
    const auto row = std::span(logits.values).subspan(first, classes);
    const double log_total = log_sum_exp(row);
    for (int c = 0; c < classes; ++c) {
      const double target = smoothing / classes + (c == labels[sample] ? 1 - smoothing : 0);
      if (loss == Loss::kMse) {
        outcome.loss += std::pow(row[c] - target, 2) / classes / logits.count;
        gradient.values[first + c] = 2 * (row[c] - target) / classes / logits.count;
      } else {
        outcome.loss -= target * (row[c] - log_total) / logits.count;
        gradient.values[first + c] = (std::exp(row[c] - log_total) - target) / logits.count;
      }
    }
    if (std::max_element(row.begin(), row.end()) - row.begin() == labels[sample]) ++outcome.correct;
  }
  return gradient;
}

Arrays clip(Arrays gradients, const OptimizerSettings& settings) {
  double squares = 0;
  for (const auto& [name, values] : gradients) {
    for (const double value : values) squares += value * value;
  }
  for (auto& [name, values] : gradients) {
    for (double& value : values) {
      if (settings.clip_norm > 0)
        value *= std::min(1.0, settings.clip_norm / (std::sqrt(squares) + 1e-6));
      if (settings.clip_value > 0)
        value = std::clamp(value, -settings.clip_value, settings.clip_value);
    }
  }
  return gradients;
}

}  // namespace

Trainer::Trainer(const ModelSettings& model, const OptimizerSettings& optimizer, Shape input,
                 Arrays tensors)
    : layers_(fitting_layers(model, input, tensors)),
      loss_(model.loss),
      label_smoothing_(model.label_smoothing),
      optimizer_(optimizer),
      tensors_(std::move(tensors)) {}

Outcome Trainer::gradient(const LabelledBatch& batch) const {
  Pass pass;
  pass.tensors = &tensors_;
  pass.training = batch.moment;
  const Applied net = apply_layers(layers_, batch.inputs, pass);
  Outcome outcome;
  net.backward(apply_loss(loss_, net.output, batch.labels, label_smoothing_, outcome));
  outcome.gradients = std::move(pass.gradients);
  outcome.statistics = std::move(pass.statistics);
  outcome.margin = pass.margin;
  return outcome;
}

Outcome Trainer::step(const LabelledBatch& batch, double rate_factor) {
  Outcome outcome = gradient(batch);
  Arrays gradients = outcome.gradients;
  for (const TensorInfo& info : list_tensors(layers_)) {
    if (info.rate_multiplier == 0) gradients.erase(info.name);
  }
  gradients = clip(std::move(gradients), optimizer_);
  for (const TensorInfo& info : list_tensors(layers_)) {
    if (!gradients.contains(info.name)) continue;
    TensorOptimizer& optimizer = optimizers_.try_emplace(info.name, optimizer_).first->second;
    optimizer.step(tensors_.at(info.name), gradients.at(info.name),
                   {rate_factor * info.rate_multiplier, info.decay_multiplier, batch.moment.epoch,
                    batch.inputs.count});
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
