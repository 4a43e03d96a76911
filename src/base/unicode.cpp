#include "base/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <locale>
#include <memory>
#include <optional>

namespace paceline {
namespace {

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char letter) { return (letter & 0x80) == 0; });
}

/// Nothing if it is not UTF-8.
std::optional<std::string> mapped(std::string_view text, int options) {
  uint8_t* result = nullptr;
  const utf8proc_ssize_t size =
      utf8proc_map(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &result,
                   static_cast<utf8proc_option_t>(options));
  const std::unique_ptr<uint8_t, decltype(&std::free)> owner(result, std::free);
  return size < 0 ? std::nullopt : std::optional(std::string(result, result + size));
}

}  // namespace

bool is_utf8(std::string_view text) {
  return is_ascii(text) || mapped(text, 0).has_value();
}

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(kMark) ? kMark.size() : 0);
}

std::string composed(std::string_view text) {
  return is_ascii(text) ? std::string(text)
                        : mapped(text, UTF8PROC_COMPOSE).value_or(std::string(text));
}

std::string folded(std::string_view text) {
  if (is_ascii(text)) return lower_case(text);
  constexpr int kOptions = UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE;
  return mapped(text, kOptions).value_or(std::string(text));
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  std::use_facet<std::ctype<char>>(std::locale::classic())
      .tolower(lower.data(), lower.data() + lower.size());
  return lower;
}

}  // namespace paceline
