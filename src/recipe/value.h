#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace paceline {

constexpr size_t kMaxRecipeBytes = 1'000'000;

/// A TOML value that knows where it was written. It keeps toml++ inside one file.
struct Value {
  enum class Kind { kScalar, kList, kTable };

  Kind kind = Kind::kScalar;
  /// Empty for a date or time, which no key takes.
  std::variant<std::monostate, bool, int64_t, double, std::string> scalar;
  /// A list's items, or a table's entries.
  std::vector<Value> items;
  /// Its name in the table that holds it.
  std::string key;
  /// "net.toml:12", or "--set seed=1".
  std::string origin;
  bool overridden = false;
  /// An override's unquoted text, so that a folder may be called 2024.
  std::string word;

  template <class T>
  const T* as() const {
    return std::get_if<T>(&scalar);
  }
  bool is_pair() const { return kind == Kind::kList && items.size() == 2; }
  bool is_word(std::string_view text) const {
    return as<std::string>() != nullptr && *as<std::string>() == text;
  }
  /// A table's entry, or null.
  const Value* find(std::string_view name) const;
  /// For messages: `3`, `"relu"`, `[1, 2]`, `{ a = 1 }`.
  std::string describe() const;
};

/// The document's top table. Throws InputError, naming `file` and the line, if it is not TOML.
Value parse_toml(std::string_view text, const std::string& file);

/// The shortest TOML float that reads back as `number`.
std::string toml_float(double number);
std::string toml_string(std::string_view text);

}  // namespace paceline
