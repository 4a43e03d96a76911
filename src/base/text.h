#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

/// Values as people read them.
namespace paceline {

/// Users' text, safe for a terminal: control characters and invalid UTF-8 become \xNN.
std::string printable(std::string_view text);

/// The same, but line breaks stay.
std::string printable_lines(std::string_view text);

/// Such as "1.5 GB".
std::string format_bytes(double bytes);

/// Such as "1,234,567".
std::string grouped(int64_t number);

/// A share from 0 to 1, such as "99.12%". Only 1 itself gives 100.
std::string percent(double share, int decimals = 2);

/// A measurement to about five digits, such as "0.0123", "54.321" or "184,250".
std::string rounded(double number);

using Row = std::vector<std::string>;

/// Indented columns. `alignment` has '<' or '>' for each; any further ones are aligned right.
std::string table(const std::vector<Row>& rows, std::string_view alignment);

}  // namespace paceline
