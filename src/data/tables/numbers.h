#pragma once

#include <array>
#include <cstdint>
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

/// Whether digits on either side of a mark could be thousands and the rest.
inline bool could_group(std::string_view before, size_t digits_after) {
  return digits_after == 3 && !before.empty() && before.size() <= 3 && before.front() != '0';
}

/// The quick way to nearly all cells of a large table: reads a sign, digits and a `decimal` mark
/// from the start of `text`. Returns their length, or 0 where parse_number is needed.
inline size_t parse_plain_start(std::string_view text, char decimal, Number& number) {
  constexpr size_t kMostDigits = 19;
  constexpr std::array<double, kMostDigits + 1> kPowers{1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,
                                                        1e7,  1e8,  1e9,  1e10, 1e11, 1e12, 1e13,
                                                        1e14, 1e15, 1e16, 1e17, 1e18, 1e19};
  const size_t sign = text.starts_with('-') ? 1 : 0;
  size_t end = sign;
  uint64_t digits = 0;
  const auto take_digits = [&] {
    const size_t start = end;
    for (; end < text.size() && static_cast<uint8_t>(text[end] - '0') <= 9; ++end)
      digits = 10 * digits + (text[end] - '0');
    return end - start;
  };
  const size_t whole = take_digits();
  size_t fraction = 0;
  if (end < text.size() && text[end] == decimal) {
    ++end;
    fraction = take_digits();
    (could_group({&text[sign], whole}, fraction) ? number.unclear : number.proves) = decimal;
  }
  if (whole == 0 || whole + fraction > kMostDigits) return 0;
  const auto size = static_cast<double>(digits);
  number.value =
      (1.0 - 2.0 * static_cast<double>(sign)) * (fraction > 0 ? size / kPowers[fraction] : size);
  return end;
}

/// Whether a column of numbers takes it for no value: it is empty, or such as NA, ? or null.
bool is_missing(std::string_view cell);

}  // namespace paceline
