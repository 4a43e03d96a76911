#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "recipe/recipe.h"
#include "support/input_error.h"

namespace paceline::testing {

// Two lines long.
inline constexpr const char* kModel = "[model]\nlayers = [{ type = \"dense\", units = 10 }]\n";

inline Settings parse(const std::string& after_model, const Overrides& overrides = {}) {
  return parse_recipe(kModel + after_model, "net.toml", overrides);
}

inline std::string error_of(const std::string& after_model, const Overrides& overrides = {}) {
  return input_error_of([&] { parse(after_model, overrides); });
}

inline Layer parse_layer(const std::string& keys) {
  return parse_model("layers = [\n{ " + keys + " }]", "net.toml").layers.at(0);
}

inline std::string repeated(const std::string& text, int times) {
  std::string result;
  for (int i = 0; i < times; ++i) result += text;
  return result;
}

inline void forget_origins(std::vector<Layer>& layers) {
  for (Layer& layer : layers) {
    layer.origin.clear();
    forget_origins(layer.layers);
    forget_origins(layer.shortcut);
  }
}

inline Settings without_origins(Settings settings) {
  forget_origins(settings.model.layers);
  return settings;
}

inline bool survives_printing(const Settings& settings) {
  Settings with_model = settings;
  with_model.model = parse_model(print_model(settings.model), "model");
  const Settings reread = parse_recipe(print_recipe(settings), "printed");
  return without_origins(reread) == without_origins(settings) &&
         without_origins(with_model) == without_origins(settings);
}

}  // namespace paceline::testing
