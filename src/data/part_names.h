#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "data/format.h"

namespace paceline {

enum class Holds { kSamples, kLabels };

/// What the words of a name such as "x_train", "MNIST_testLabels" or "val" say.
struct PartName {
  std::optional<Part> part;
  std::optional<Holds> holds;
  /// The other words, in lower case.
  std::string rest;
};

PartName parse_part_name(std::string_view name);

}  // namespace paceline
