#include "base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace paceline {
namespace {

bool is_control(uint32_t code) {
  const bool reorders_text =
      (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return code < 0x20 || (code >= 0x7F && code < 0xA0) || reorders_text;
}

/// The bytes of the first character; 0 if that is a control character or not valid UTF-8.
size_t printable_length(std::string_view text) {
  constexpr std::array<uint32_t, 5> kLeastCode{0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return is_control(lead) ? 0 : 1;
  const size_t length = std::countl_one(lead);
  if (length < 2 || length > 4 || length > text.size()) return 0;
  uint32_t code = lead & (0x7F >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xC0) != 0x80) return 0;
    code = code << 6 | (next & 0x3F);
  }
  const bool surrogate = code >= 0xD800 && code < 0xE000;
  const bool valid = code >= kLeastCode[length] && code <= 0x10FFFF && !surrogate;
  return valid && !is_control(code) ? length : 0;
}

std::string escape_controls(std::string_view text, bool keep_lines) {
  std::string escaped;
  while (!text.empty()) {
    const size_t length = keep_lines && text[0] == '\n' ? 1 : printable_length(text);
    if (length == 0) escaped += fmt::format("\\x{:02x}", static_cast<uint8_t>(text[0]));
    escaped += text.substr(0, length);
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return escaped;
}

}  // namespace

std::string printable(std::string_view text) {
  return escape_controls(text, false);
}

std::string printable_lines(std::string_view text) {
  return escape_controls(text, true);
}

std::string format_bytes(double bytes) {
  if (bytes < 1000) return fmt::format("{:.0f} bytes", bytes);
  for (const char* unit : {"kB", "MB", "GB"}) {
    bytes /= 1000;
    if (bytes < 999.95) return fmt::format("{:.1f} {}", bytes, unit);
  }
  return fmt::format("{:.1f} TB", bytes / 1000);
}

std::string grouped(int64_t number) {
  if (number < 1000) return std::to_string(number);
  return fmt::format("{},{:03}", grouped(number / 1000), number % 1000);
}

std::string percent(double share, int decimals) {
  const double below_all = 100 - std::pow(10, -decimals);
  return fmt::format("{:.{}f}%", share < 1 ? std::min(100 * share, below_all) : 100 * share,
                     decimals);
}

std::string rounded(double number) {
  const double size = std::abs(number);
  if (size < 1e4 || size >= 1e15) return fmt::format("{:.5g}", number);
  return (number < 0 ? "-" : "") + grouped(std::llround(size));
}

std::string table(const std::vector<Row>& rows, std::string_view alignment) {
  std::vector<size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      const bool left = i < alignment.size() && alignment[i] == '<';
      text += fmt::format(fmt::runtime(left ? "  {:<{}}" : "  {:>{}}"), row[i], widths[i]);
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

}  // namespace paceline
