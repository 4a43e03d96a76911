#pragma once

#include <algorithm>
#include <initializer_list>
#include <vector>

#include "recipe/settings.h"

namespace paceline::importing {

/// In order, with those inside residuals.
inline std::vector<Layer*> layers_of_type(std::vector<Layer>& layers,
                                          std::initializer_list<LayerType> types) {
  std::vector<Layer*> found;
  for (Layer& layer : layers) {
    if (std::ranges::contains(types, layer.type)) found.push_back(&layer);
    for (std::vector<Layer>* branch : {&layer.layers, &layer.shortcut})
      std::ranges::copy(layers_of_type(*branch, types), std::back_inserter(found));
  }
  return found;
}

}  // namespace paceline::importing
