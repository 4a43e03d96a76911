#pragma once

#include <string>
#include <string_view>

/// Users' names for things, as they are compared.
namespace paceline {

bool is_utf8(std::string_view text);

/// Some programs start UTF-8 with one.
std::string_view without_byte_order_mark(std::string_view text);

// These two leave text that is not UTF-8 as it is.

/// Unicode's NFC, in which an accent is the same whether macOS or another system wrote it.
std::string composed(std::string_view text);

/// The same for all cases and widths of its letters.
std::string folded(std::string_view text);

/// Changes only the letters of ASCII.
std::string lower_case(std::string_view text);

}  // namespace paceline
