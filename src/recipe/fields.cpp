#include "recipe/fields.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/wording.h"

namespace paceline::fields {
namespace {

std::optional<int64_t> integer_in(const Value& value, int64_t least, int64_t most) {
  const auto* number = value.as<int64_t>();
  if (number == nullptr || *number < least || *number > most) return std::nullopt;
  return *number;
}

std::optional<double> real_in(const Value& value, double least, double most) {
  std::optional<double> number;
  if (const auto* whole = value.as<int64_t>()) number = static_cast<double>(*whole);
  if (const auto* fraction = value.as<double>()) number = *fraction;
  // Written so that NaN fails.
  return number && *number >= least && *number <= most ? number : std::nullopt;
}

std::optional<std::string> text_in(const Value& value) {
  const auto* quoted = value.as<std::string>();
  const std::string& found = quoted != nullptr ? *quoted : value.word;
  if (found.empty() || found.contains('\0')) return std::nullopt;
  return found;
}

template <class Member, class Found>
bool store(Member& member, const std::optional<Found>& found) {
  if (found) member = static_cast<Member>(*found);  // NOLINT(bugprone-optional-value-conversion)
  return found.has_value();
}

template <class Member>
Field integer_field(Member& member, int64_t least, int64_t most) {
  return {fmt::format("an integer from {} to {}", least, most),
          [&member, least, most](const Value& value) {
            return store(member, integer_in(value, least, most));
          },
          [&member] {
            const std::optional<int64_t> number = member;
            return number ? std::to_string(*number) : "";
          }};
}

template <class Member>
Field real_field(Member& member, double least, double most) {
  return {fmt::format("a number from {} to {}", least, most),
          [&member, least, most](const Value& value) {
            return store(member, real_in(value, least, most));
          },
          [&member] {
            const std::optional<double> number = member;
            return number ? toml_float(*number) : "";
          }};
}

}  // namespace

Field flag(bool& member) {
  return {"true or false",
          [&member](const Value& value) {
            const bool* found = value.as<bool>();
            if (found != nullptr) member = *found;
            return found != nullptr;
          },
          [&member] { return member ? "true" : "false"; }};
}

Field integer(int& member, int least, int most) {
  return integer_field(member, least, most);
}

Field integer(int64_t& member, int64_t least, int64_t most) {
  return integer_field(member, least, most);
}

Field integer(std::optional<int64_t>& member, int64_t least, int64_t most) {
  return integer_field(member, least, most);
}

Field real(double& member, double least, double most) {
  return real_field(member, least, most);
}

Field real(std::optional<double>& member, double least, double most) {
  return real_field(member, least, most);
}

Field text(std::string& member) {
  return {"a name or a path",
          [&member](const Value& value) { return store(member, text_in(value)); },
          [&member] { return member.empty() ? "" : toml_string(member); }};
}

Field extent(Extent& member, int least, int most) {
  return {fmt::format("an integer from {} to {}, or two as [height, width]", least, most),
          [&member, least, most](const Value& value) {
            const bool pair = value.is_pair();
            return store(member.height, integer_in(pair ? value.items[0] : value, least, most)) &&
                   store(member.width, integer_in(pair ? value.items[1] : value, least, most));
          },
          [&member] {
            return member.height == member.width
                       ? std::to_string(member.height)
                       : fmt::format("[{}, {}]", member.height, member.width);
          }};
}

Field padding(Extent& member, bool& same, int most) {
  const Field sizes = extent(member, 0, most);
  return {sizes.accepts + ", or \"same\"",
          [&same, read = sizes.read](const Value& value) {
            same = value.is_word("same");
            return same || read(value);
          },
          [&same, print = sizes.print] { return same ? "\"same\"" : print(); }};
}

Field decay_pair(std::array<double, 2>& member) {
  return {
      "a list of two numbers, each at least 0 and below 1",
      [&member](const Value& value) {
        return value.is_pair() && store(member[0], real_in(value.items[0], 0, 1)) &&
               store(member[1], real_in(value.items[1], 0, 1)) && member[0] < 1 && member[1] < 1;
      },
      [&member] { return fmt::format("[{}, {}]", toml_float(member[0]), toml_float(member[1])); }};
}

Field layers(std::vector<Layer>& member) {
  return {.accepts = "a list of layers",
          .read = [](const Value& value) { return value.kind == Value::Kind::kList; },
          .layers = &member};
}

Field choice(Names names, std::function<void(size_t)> set, std::function<size_t()> get) {
  const std::vector<std::string> choices(names.begin(), names.end());
  return {(choices.size() > 1 ? "one of " : "") + joined(choices),
          [names, set = std::move(set)](const Value& value) {
            const auto found = std::ranges::find_if(
                names, [&](std::string_view name) { return value.is_word(name); });
            if (found != names.end()) set(found - names.begin());
            return found != names.end();
          },
          [names, get = std::move(get)] { return toml_string(names[get()]); }, choices};
}

}  // namespace paceline::fields
