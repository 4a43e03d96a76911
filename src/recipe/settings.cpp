#include "recipe/settings.h"

namespace paceline {
namespace {

/// Of the last conv or dense layer; 0 if there is none.
int last_outputs(const std::vector<Layer>& layers) {
  int last = 0;
  for (const Layer& layer : layers) {
    const int outputs = layer.outputs > 0 ? layer.outputs : last_outputs(layer.layers);
    if (outputs > 0) last = outputs;
  }
  return last;
}

}  // namespace

bool ModelSettings::is_regression() const {
  return loss == Loss::kMse && (layers.empty() || last_outputs(layers) == 1);
}

}  // namespace paceline
