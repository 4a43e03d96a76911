#include <fmt/ranges.h>

#include <algorithm>

#include "base/wording.h"
#include "recipe/fields.h"

namespace paceline::fields {
namespace {

constexpr int kMaxFeatures = 100'000'000;
constexpr double kLeastWeight = 1e-6;
constexpr double kMostWeight = 1e6;

bool read_column(ColumnName& column, const Value& value) {
  if (const auto* place = value.as<int64_t>()) {
    column = *place;
    return *place != 0;
  }
  return text(column.emplace<std::string>()).read(value);
}

std::string print_column(const ColumnName& column) {
  const auto* name = std::get_if<std::string>(&column);
  return name != nullptr ? toml_string(*name) : std::to_string(std::get<int64_t>(column));
}

bool read_weight(double& weight, const Value& value) {
  return real(weight, kLeastWeight, kMostWeight).read(value);
}

bool read_class_weights(ClassWeights& member, const Value& value) {
  if (value.kind == Value::Kind::kList) {
    auto& list = member.emplace<std::vector<double>>();
    return std::ranges::all_of(
        value.items, [&](const Value& item) { return read_weight(list.emplace_back(), item); });
  }
  if (value.kind == Value::Kind::kTable) {
    auto& named = member.emplace<std::map<std::string, double>>();
    return std::ranges::all_of(
        value.items, [&](const Value& entry) { return read_weight(named[entry.key], entry); });
  }
  member = value.is_word("balanced") ? ClassWeights(Automatic{}) : ClassWeights();
  return value.is_word("balanced") || value.is_word("none");
}

std::string print_class_weights(const ClassWeights& member) {
  std::vector<std::string> parts;
  if (const auto* list = std::get_if<std::vector<double>>(&member)) {
    for (const double weight : *list) parts.push_back(toml_float(weight));
    return "[" + joined(parts) + "]";
  }
  if (const auto* named = std::get_if<std::map<std::string, double>>(&member)) {
    for (const auto& [name, weight] : *named) {
      parts.push_back(toml_string(name) + " = " + toml_float(weight));
    }
    return "{ " + joined(parts) + " }";
  }
  return std::holds_alternative<Automatic>(member) ? "\"balanced\"" : "";
}

bool read_portion(decltype(DataSettings::validation)& member, const Value& value) {
  double zero = 0;
  if (value.is_word("none") || real(zero, 0, 0).read(value)) {
    member = std::monostate();
    return true;
  }
  if (value.is_word("auto")) {
    member = Automatic{};
    return true;
  }
  if (value.as<int64_t>() != nullptr) {
    return integer(member.emplace<int64_t>(), 1, INT64_MAX).read(value);
  }
  if (const auto* share = value.as<double>()) {
    return *share < 1 && real(member.emplace<double>(), 0, 1).read(value);
  }
  return value.as<bool>() == nullptr && text(member.emplace<std::string>()).read(value);
}

}  // namespace

Field portion(decltype(DataSettings::validation)& member) {
  return {R"(a count, a fraction below 1, a path, "auto" or "none")",
          [&member](const Value& value) { return read_portion(member, value); },
          [&member] {
            if (const auto* count = std::get_if<int64_t>(&member)) return std::to_string(*count);
            if (const auto* share = std::get_if<double>(&member)) return toml_float(*share);
            if (const auto* path = std::get_if<std::string>(&member)) return toml_string(*path);
            return toml_string(std::holds_alternative<Automatic>(member) ? "auto" : "none");
          }};
}

Field flag_or_auto(std::optional<bool>& member) {
  return {R"(true, false or "auto")",
          [&member](const Value& value) {
            member.reset();
            return value.is_word("auto") || flag(member.emplace()).read(value);
          },
          [&member] { return member ? flag(*member).print() : "\"auto\""; }};
}

Field shape(std::optional<Shape>& member, int most_side) {
  return {
      fmt::format("[channels, height, width] with sides up to {}, or [features]", most_side),
      [&member, most_side](const Value& value) {
        const std::vector<Value>& sizes = value.items;
        if (value.kind != Value::Kind::kList) return false;
        Shape& read = member.emplace(Shape{.flat = sizes.size() == 1});
        if (read.flat) return integer(read.channels, 1, kMaxFeatures).read(sizes[0]);
        return sizes.size() == 3 && integer(read.channels, 1, most_side).read(sizes[0]) &&
               integer(read.height, 1, most_side).read(sizes[1]) &&
               integer(read.width, 1, most_side).read(sizes[2]);
      },
      [&member] { return member ? fmt::format("[{}]", fmt::join(member->sizes(), ", ")) : ""; }};
}

Field column(std::optional<ColumnName>& member) {
  return {"a column's name, or its place: from 1, or from -1 at the end",
          [&member](const Value& value) { return read_column(member.emplace(), value); },
          [&member] { return member ? print_column(*member) : ""; }};
}

Field columns(std::vector<ColumnName>& member) {
  return {"a list of columns, by name or place",
          [&member](const Value& value) {
            member.clear();
            const auto add = [&](const Value& one) {
              return read_column(member.emplace_back(), one);
            };
            return value.kind == Value::Kind::kList ? std::ranges::all_of(value.items, add)
                                                    : add(value);
          },
          [&member] {
            std::vector<std::string> names(member.size());
            std::ranges::transform(member, names.begin(), print_column);
            return member.empty() ? "" : "[" + joined(names) + "]";
          }};
}

Field class_weights(ClassWeights& member) {
  return {
      fmt::format(R"("none", "balanced", or numbers from {} to {}: a list, or a table by class)",
                  kLeastWeight, kMostWeight),
      [&member](const Value& value) { return read_class_weights(member, value); },
      [&member] { return print_class_weights(member); }};
}

}  // namespace paceline::fields
