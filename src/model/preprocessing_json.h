#pragma once

#include <optional>
#include <string>

#include "data/preprocessing.h"
#include "graph/network.h"

namespace paceline {

/// What lies between the user's values and the net's, at both ends.
struct Scaling {
  Preprocessing input;
  std::optional<TargetScale> target;
};

std::string print_scaling(const Scaling& scaling);

/// Throws InputError if it is malformed, or its values are impossible.
Scaling parse_scaling(const std::string& text);

}  // namespace paceline
