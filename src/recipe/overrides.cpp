#include "recipe/overrides.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/parsing.h"
#include "base/wording.h"

namespace paceline {
namespace {

constexpr size_t kMaxKeyParts = 100;

/// "layers[0].filters" and "layers.0.filters" both give layers, 0, filters.
std::vector<std::string> parts_of(std::string_view key) {
  std::vector<std::string> parts(1);
  for (const char letter : key) {
    if (letter == '.' || letter == '[') {
      parts.emplace_back();
    } else if (letter != ']') {
      parts.back() += letter;
    }
  }
  return parts;
}

Value toml_value(std::string_view text, const std::string& origin) {
  Value document = parse_toml(fmt::format("value = {}", text), origin);
  if (document.items.size() != 1) reject("{}: this is more than one value", origin);
  return std::move(document.items.front());
}

Value bare_word(std::string_view text, const std::string& origin) {
  // Read as a TOML string first, which checks the encoding.
  Value value = toml_value(toml_string(text), origin);
  try {
    // In TOML "1#2" is a number and a comment, but here it is a name.
    if (!text.contains('#')) value = toml_value(text, origin);
  } catch (const InputError&) {
    // People type ".5", which TOML does not allow.
    if (const std::optional<double> number = number_in<double>(text)) value.scalar = *number;
  }
  value.word = text;
  return value;
}

void mark_overridden(Value& value, const std::string& origin) {
  value.origin = origin;
  value.overridden = true;
  for (Value& item : value.items) mark_overridden(item, origin);
}

/// The item or entry `part` of `parent`. A missing entry is added as an empty table.
Value& child_of(Value& parent, const std::string& part, const std::string& origin) {
  if (parent.kind == Value::Kind::kScalar) {
    reject("{}: {} is {}, which has no part {}", origin, excerpt(parent.key), parent.describe(),
           excerpt(part));
  }
  if (parent.kind == Value::Kind::kList) {
    const std::optional<size_t> index = number_in<size_t>(part);
    if (!index || *index >= parent.items.size()) {
      reject("{}: {} has {} items, numbered from 0, and no item {}", origin, excerpt(parent.key),
             parent.items.size(), excerpt(part));
    }
    return parent.items[*index];
  }
  const auto entry = std::ranges::find(parent.items, part, &Value::key);
  if (entry != parent.items.end()) return *entry;
  parent.items.push_back(
      {.kind = Value::Kind::kTable, .key = part, .origin = origin, .overridden = true});
  return parent.items.back();
}

}  // namespace

void apply_override(Value& root, std::string_view assignment) {
  const std::string origin = "--set " + excerpt(assignment);
  const size_t equals = assignment.find('=');
  const std::vector<std::string> parts = parts_of(without_blanks(assignment.substr(0, equals)));
  if (equals == std::string_view::npos || parts.size() > kMaxKeyParts ||
      std::ranges::any_of(parts, &std::string::empty)) {
    reject("{}: expected KEY=VALUE, such as train.epochs=3", origin);
  }
  const std::string_view text = without_blanks(assignment.substr(equals + 1));
  Value value =
      text.find_first_of("[{\"'") == 0 ? toml_value(text, origin) : bare_word(text, origin);
  mark_overridden(value, origin);

  Value* target = &root;
  for (const std::string& part : parts) target = &child_of(*target, part, origin);
  value.key = parts.back();
  *target = std::move(value);
}

}  // namespace paceline
