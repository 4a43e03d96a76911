#pragma once

#include <string_view>

#include "recipe/value.h"

namespace paceline {

/// Puts "KEY=VALUE" into a document. Whether a recipe has that key is checked later, as it is for
/// the keys of the file.
void apply_override(Value& root, std::string_view assignment);

}  // namespace paceline
