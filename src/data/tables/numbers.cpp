#include "data/tables/numbers.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <span>
#include <string>

#include "base/unicode.h"

namespace paceline {
namespace {

constexpr size_t kAbsent = std::string_view::npos;
constexpr size_t kLongestNumber = 100;

constexpr std::string_view kMinus[] = {"-", "\u2212"};
constexpr std::string_view kPlus[] = {"+"};
constexpr std::string_view kCurrencies[] = {"$", "€", "£", "¥", "₹"};
constexpr std::string_view kPercent[] = {"%"};
constexpr std::string_view kSpaces[] = {" ", "\u00A0", "\u202F"};
/// These lie between thousands, and are never decimal marks.
constexpr std::string_view kGroupMarks[] = {" ", "\u00A0", "\u202F", "'", "\u2019"};

using Symbols = std::span<const std::string_view>;

bool take_start(std::string_view& text, Symbols symbols) {
  const auto found =
      std::ranges::find_if(symbols, [&](auto symbol) { return text.starts_with(symbol); });
  if (found != symbols.end()) text.remove_prefix(found->size());
  return found != symbols.end();
}

bool take_end(std::string_view& text, Symbols symbols) {
  const auto found =
      std::ranges::find_if(symbols, [&](auto symbol) { return text.ends_with(symbol); });
  if (found != symbols.end()) text.remove_suffix(found->size());
  return found != symbols.end();
}

bool is_digit(char letter) {
  return letter >= '0' && letter <= '9';
}

size_t leading_digits(std::string_view text) {
  return std::ranges::find_if_not(text, is_digit) - text.begin();
}

std::optional<double> plain_value(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (end != text.end() || error == std::errc::invalid_argument || std::isnan(value))
    return std::nullopt;
  if (error == std::errc()) return value;
  return text.find('-', 1) == kAbsent ? INFINITY : 0;
}

bool has_unclear_mark(std::string_view digits, size_t place) {
  return place < digits.size() && leading_digits(digits) == place && digits.size() == place + 4 &&
         could_group(digits.substr(0, place), leading_digits(digits.substr(place + 1)));
}

/// The digits of a whole number, if they are in groups of three or, as in India, two.
std::optional<std::string> ungrouped(std::string_view text, std::string_view mark) {
  std::string digits;
  for (bool first = true;; first = false) {
    const std::string_view group = text.substr(0, leading_digits(text));
    digits += group;
    text.remove_prefix(group.size());
    if (text.empty()) return first || group.size() == 3 ? std::optional(digits) : std::nullopt;
    if (group.size() < (first ? 1 : 2) || group.size() > 3 || digits[0] == '0') return std::nullopt;
    if (!take_start(text, {&mark, 1}) && !take_start(text, kGroupMarks)) return std::nullopt;
  }
}

/// With `mark` as the decimal mark, and the other one between thousands.
std::optional<double> value_with(std::string_view digits, char mark) {
  const size_t end = std::min(digits.find_first_of(mark == '.' ? ".eE" : ",eE"), digits.size());
  std::optional<std::string> plain = ungrouped(digits.substr(0, end), mark == '.' ? "," : ".");
  if (!plain) return std::nullopt;
  const std::string_view rest = digits.substr(end);
  return plain_value(
      *plain + (rest.starts_with(mark) ? "." + std::string(rest.substr(1)) : std::string(rest)));
}

std::optional<Number> parse_unsigned(std::string_view digits, char decimal) {
  if (digits.empty() || digits.size() > kLongestNumber) return std::nullopt;
  const size_t mark = digits.find_last_of(".,");
  if (has_unclear_mark(digits, mark)) {
    return Number{value_with(digits, decimal).value(), 0, digits[mark]};
  }
  for (const char tried : {'.', ','}) {
    if (const std::optional<double> value = value_with(digits, tried)) {
      return Number{*value, mark == kAbsent ? '\0' : tried};
    }
  }
  return std::nullopt;
}

/// Such as "$ -".
bool is_accountants_zero(std::string_view text) {
  if (!take_start(text, kCurrencies) && !take_end(text, kCurrencies)) return false;
  return text.find_first_not_of(" -") == kAbsent && std::ranges::count(text, '-') == 1;
}

/// Takes off signs, currencies and a percent sign, and returns the factor that they make.
double take_decorations(std::string_view& text) {
  double factor = 1;
  if (text.size() > 2 && text.starts_with('(') && text.ends_with(')')) {
    text = text.substr(1, text.size() - 2);
    factor = -1;
  }
  if (take_start(text, kCurrencies)) take_start(text, kSpaces);
  if (!take_start(text, kPlus) && take_start(text, kMinus)) factor = -1;
  if (take_start(text, kCurrencies)) take_start(text, kSpaces);
  if (take_end(text, kPercent)) {
    factor /= 100;
  } else {
    take_end(text, kCurrencies);
  }
  take_end(text, kSpaces);
  return factor;
}

}  // namespace

std::optional<Number> parse_number(std::string_view cell, char decimal) {
  const std::string_view digits = cell.substr(cell.starts_with('-') ? 1 : 0);
  const size_t point = digits.find('.');
  if (const std::optional<double> value = plain_value(cell);
      value && !has_unclear_mark(digits, point)) {
    return Number{*value, point == kAbsent ? '\0' : '.'};
  }
  if (std::ranges::none_of(cell, is_digit))
    return is_accountants_zero(cell) ? std::optional(Number{}) : std::nullopt;
  const double factor = take_decorations(cell);
  std::optional<Number> number = parse_unsigned(cell, decimal);
  if (number) number->value *= factor;
  return number;
}

bool is_missing(std::string_view cell) {
  constexpr std::string_view kMissing[] = {"",     "na",   "n/a",    "#n/a",  "<na>", "nan",
                                           "-nan", "null", "none",   "\\n",   "?",    "-",
                                           "--",   ".",    "\u2013", "\u2014"};
  constexpr size_t kLongest = 4;
  return cell.size() <= kLongest && std::ranges::contains(kMissing, lower_case(cell));
}

}  // namespace paceline
