#include "recipe/value.h"

#include <toml++/toml.h>

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "base/text.h"
#include "base/wording.h"

namespace paceline {
namespace {

// toml++ limits the nesting of brackets but not of dotted keys, and recurses over both.
constexpr int kMaxDots = 10'000;
constexpr int kMaxDepth = 100;

/// Text that a program made has no lines that its user knows.
std::string place_in(const std::string& file, std::optional<size_t> line = std::nullopt) {
  if (file.empty()) return "the recipe";
  return line ? fmt::format("{}:{}", file, *line) : file;
}

Value convert(const toml::node& node, const std::string& file, int depth) {
  Value value;
  value.origin = place_in(file, node.source().begin.line);
  if (depth > kMaxDepth) reject("{}: values nest more than {} deep", value.origin, kMaxDepth);
  if (const toml::table* table = node.as_table()) {
    value.kind = Value::Kind::kTable;
    for (const auto& [key, entry] : *table) {
      value.items.push_back(convert(entry, file, depth + 1));
      value.items.back().key = key.str();
    }
  } else if (const toml::array* array = node.as_array()) {
    value.kind = Value::Kind::kList;
    for (const toml::node& item : *array) value.items.push_back(convert(item, file, depth + 1));
  } else if (node.is_boolean()) {
    value.scalar = node.as_boolean()->get();
  } else if (node.is_integer()) {
    value.scalar = node.as_integer()->get();
  } else if (node.is_floating_point()) {
    value.scalar = node.as_floating_point()->get();
  } else if (node.is_string()) {
    value.scalar = node.as_string()->get();
  }
  return value;
}

std::string describe_items(const Value& value) {
  const bool list = value.kind == Value::Kind::kList;
  const bool nests =
      std::ranges::any_of(value.items, [](const Value& item) { return !item.items.empty(); });
  if (value.items.size() > 6 || nests) {
    return list ? fmt::format("a list of {} values", value.items.size()) : "a table";
  }
  std::vector<std::string> parts;
  parts.reserve(value.items.size());
  for (const Value& item : value.items) {
    parts.push_back((list ? "" : excerpt(item.key) + " = ") + item.describe());
  }
  return list ? fmt::format("[{}]", joined(parts)) : fmt::format("{{ {} }}", joined(parts));
}

}  // namespace

const Value* Value::find(std::string_view name) const {
  const auto entry = std::ranges::find(items, name, &Value::key);
  return entry == items.end() ? nullptr : &*entry;
}

std::string Value::describe() const {
  if (kind != Kind::kScalar) return describe_items(*this);
  if (const auto* text = as<std::string>()) return '"' + excerpt(*text) + '"';
  if (const auto* flag = as<bool>()) return *flag ? "true" : "false";
  if (const auto* integer = as<int64_t>()) return std::to_string(*integer);
  if (const auto* real = as<double>()) return toml_float(*real);
  return "a date or time";
}

Value parse_toml(std::string_view text, const std::string& file) {
  if (text.size() > kMaxRecipeBytes) {
    reject("{} is larger than a recipe may be ({})", place_in(file), format_bytes(kMaxRecipeBytes));
  }
  if (std::ranges::count(text, '.') > kMaxDots) {
    reject("{} has more dots than a recipe may have ({})", place_in(file), kMaxDots);
  }
  try {
    Value root = convert(toml::parse(text), file, 0);
    root.origin = place_in(file);
    return root;
  } catch (const toml::parse_error& error) {
    const toml::source_position where = error.source().begin;
    reject("{}: not valid TOML at column {}: {}", place_in(file, where.line), where.column,
           without_controls(error.description()));
  }
}

std::string toml_float(double number) {
  const std::string text = fmt::format("{}", number);
  return text.find_first_not_of("-0123456789") == std::string::npos ? text + ".0" : text;
}

std::string toml_string(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') escaped += '\\';
    escaped += letter;
  }
  return '"' + without_controls(escaped) + '"';
}

}  // namespace paceline
