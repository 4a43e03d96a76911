#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace paceline::page {

/// HTML. Only `markup` makes it, so text cannot pass for it.
class Html {
 public:
  Html() = default;

  const std::string& code() const { return code_; }
  bool empty() const { return code_.empty(); }
  Html& operator+=(const Html& more) {
    code_ += more.code_;
    return *this;
  }

 private:
  template <class... Values>
  friend Html markup(const char* pattern, const Values&... values);

  std::string code_;
};

/// Safe between tags and in a quoted attribute. Control characters and invalid UTF-8 become \xNN.
std::string escaped(std::string_view text);

/// Fills in a pattern as fmt does, and escapes all values but numbers and Html.
template <class... Values>
Html markup(const char* pattern, const Values&... values) {
  [[maybe_unused]] const auto inserted = []<class Value>(const Value& value) {
    if constexpr (std::is_same_v<Value, Html>) {
      return std::string_view(value.code());
    } else if constexpr (std::is_arithmetic_v<Value>) {
      return value;
    } else {
      return escaped(value);
    }
  };
  Html html;
  html.code_ = fmt::format(fmt::runtime(pattern), inserted(values)...);
  return html;
}

/// Nothing if `content` is empty.
Html card(std::string_view title, std::string_view note, const Html& content);

/// A heading that starts with '>' is of a column of numbers.
Html table(const std::vector<std::string>& headings, const std::vector<std::vector<Html>>& rows);

Html text(std::string_view plain);

/// A bar that is `share` of its full length, with a figure beside it.
Html bar(double share, std::string_view figure);

}  // namespace paceline::page
