#pragma once

#include <optional>
#include <string_view>

namespace paceline {

/// A number as people and spreadsheets write it: 1.5, 1,5, 1,234.5, 1 234,5, $12, (3), 15%, 1e-3.
struct Number {
  double value = 0;
  /// The decimal mark that it shows to be in use, or 0.
  char proves = 0;
  /// Its one mark, if that could as well be between thousands, as in 1,234. Otherwise 0.
  char unclear = 0;
};

/// Nothing if the cell is text. `decimal` settles an unclear mark.
std::optional<Number> parse_number(std::string_view cell, char decimal);

/// Whether a column of numbers takes it for no value: it is empty, or such as NA, ? or null.
bool is_missing(std::string_view cell);

}  // namespace paceline
