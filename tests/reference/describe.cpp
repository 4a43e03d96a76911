#include <fmt/format.h>

#include "reference/names.h"
#include "reference/random_case.h"

namespace paceline::reference {
namespace {

std::string text(Extent extent) {
  return fmt::format("{}x{}", extent.height, extent.width);
}

std::string options(const Layer& layer) {
  const std::string window =
      fmt::format(" {} stride {} padding {}", text(layer.window), text(layer.stride),
                  layer.same_padding ? "same" : text(layer.padding));
  std::string bias = layer.bias ? "" : " no bias";
  switch (layer.type) {
    case LayerType::kConv:
      return window + bias;
    case LayerType::kDense:
      return bias;
    case LayerType::kMaxPool:
    case LayerType::kAvgPool:
      return window + (layer.ceil_mode ? " ceil_mode" : "");
    case LayerType::kBatchNorm:
      return fmt::format(" eps {} momentum {}", layer.eps, layer.momentum);
    case LayerType::kDropout:
      return fmt::format(" rate {}", layer.rate);
    default:
      return "";
  }
}

std::string text(const OptimizerSettings& optimizer) {
  return fmt::format(
      "{} rate {:.3g} weight_decay {} momentum {} then {}{}{}{}{} betas {} {} rho {} eps {} "
      "clip_norm {} clip_value {}",
      kOptimizerNames.at(static_cast<size_t>(optimizer.type)), optimizer.learning_rate,
      optimizer.weight_decay, optimizer.momentum.at(0), optimizer.momentum.at(1),
      optimizer.nesterov ? " nesterov" : "", optimizer.per_sample ? " per_sample" : "",
      optimizer.unit_gain ? " unit_gain" : "",
      optimizer.rate_in_velocity ? " rate_in_velocity" : "", optimizer.betas[0], optimizer.betas[1],
      optimizer.rho, optimizer.eps, optimizer.clip_norm, optimizer.clip_value);
}

}  // namespace

std::string describe(const Case& test_case) {
  const Dataset& data = test_case.data;
  std::string lines = fmt::format(
      "case {}: {} samples of {} {}, pad {}, {}, {} classes, batch {}, {}, label smoothing {}\n",
      test_case.seed, data.size, data.shape.text(),
      data.element == Element::kByte ? "bytes" : "floats", test_case.preprocessing.pad,
      test_case.preprocessing.mean[0] != 0 ? "normalised" : "not normalised", test_case.classes,
      test_case.batch_size, test_case.model.loss == Loss::kMse ? "mse" : "cross-entropy",
      test_case.model.label_smoothing);
  const Sequence layers = test_case.layers();
  for (const Node* node : all_nodes(layers)) {
    lines += fmt::format("  {} {}{}: {} -> {}\n", node->name,
                         kLayerNames.at(static_cast<size_t>(node->layer.type)),
                         options(node->layer), node->input.text(), node->output.text());
  }
  return lines + "  " + text(test_case.optimizer) + "\n";
}

}  // namespace paceline::reference
