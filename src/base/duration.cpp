#include "base/duration.h"

#include <cctype>
#include <charconv>
#include <cmath>
#include <utility>

namespace paceline {

std::optional<double> Quantity::seconds() const {
  constexpr std::pair<std::string_view, double> kUnits[] = {
      {"s", 1},       {"sec", 1},      {"second", 1}, {"seconds", 1}, {"m", 60},      {"min", 60},
      {"minute", 60}, {"minutes", 60}, {"h", 3600},   {"hour", 3600}, {"hours", 3600}};
  for (const auto& [name, length] : kUnits) {
    if (unit == name) return number * length;
  }
  return std::nullopt;
}

std::optional<Quantity> parse_quantity(std::string_view text) {
  Quantity quantity;
  const char* end = text.data() + text.size();
  const char* rest = std::from_chars(text.data(), end, quantity.number).ptr;
  if (quantity.number <= 0 || !std::isfinite(quantity.number)) return std::nullopt;
  for (const unsigned char letter : std::string_view(rest, end)) {
    if (letter != ' ') quantity.unit += static_cast<char>(std::tolower(letter));
  }
  return quantity;
}

}  // namespace paceline
