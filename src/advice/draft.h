#pragma once

#include <fmt/format.h>

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "recipe/settings.h"

namespace paceline::advice {

/// A recipe in the making, with the reasons for its keys.
class Draft {
 public:
  Settings settings;

  /// Puts a sentence above a key such as "data.label", which is then written even if it has its
  /// default. The key "" is the top of the recipe.
  template <class... Values>
  void explain(const std::string& key, fmt::format_string<Values...> reason, Values&&... values) {
    reasons_[key].push_back(fmt::format(reason, std::forward<Values>(values)...));
  }

  /// TOML with the keys that differ from their defaults.
  std::string text() const;

 private:
  std::string comment_on(const std::string& key) const;

  std::map<std::string, std::vector<std::string>> reasons_;
};

// The layers that plans are made of.

inline Layer dense(int units) {
  return {.type = LayerType::kDense, .outputs = units};
}

inline Layer dropout(double rate) {
  return {.type = LayerType::kDropout, .rate = rate};
}

inline Layer plain(LayerType type) {
  return {.type = type};
}

}  // namespace paceline::advice
