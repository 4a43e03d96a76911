#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace paceline {

/// A number and the word after it, as in "500 steps" or "1.5h".
struct Quantity {
  double number = 0;
  /// In lower case. May be empty.
  std::string unit;

  /// Nothing unless the unit is one of time.
  std::optional<double> seconds() const;
};

/// Nothing unless `text` starts with a finite number above zero.
std::optional<Quantity> parse_quantity(std::string_view text);

}  // namespace paceline
