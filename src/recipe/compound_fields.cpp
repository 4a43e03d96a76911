#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/duration.h"
#include "base/wording.h"
#include "recipe/fields.h"

namespace paceline::fields {
namespace {

constexpr int64_t kMaxCount = 1'000'000'000'000;
constexpr double kMaxFactor = 1e30;

std::optional<int64_t> whole_count(double number) {
  if (number > kMaxCount || number != std::floor(number)) return std::nullopt;
  return static_cast<int64_t>(number);
}

/// The epoch, from 0, in which item number `index` of a list or table starts.
std::optional<int64_t> first_epoch(const Value& values, size_t index) {
  if (values.kind == Value::Kind::kList) return index;
  const std::optional<Quantity> key = parse_quantity(values.items[index].key);
  return key && key->unit.empty() ? whole_count(key->number - 1) : std::nullopt;
}

/// `field_of(T&)` gives the field of a single value.
template <class T, class FieldOf>
bool read_by_epoch(ByEpoch<T>& member, const Value& value, const FieldOf& field_of) {
  member.changes.clear();
  if (value.kind == Value::Kind::kScalar) return field_of(member.changes[0]).read(value);
  for (size_t index = 0; index < value.items.size(); ++index) {
    const std::optional<int64_t> epoch = first_epoch(value, index);
    if (!epoch || member.changes.contains(*epoch)) return false;
    if (!field_of(member.changes[*epoch]).read(value.items[index])) return false;
  }
  return member.changes.contains(0);
}

template <class T, class FieldOf>
std::string print_by_epoch(ByEpoch<T>& member, const FieldOf& field_of) {
  if (member.changes.size() == 1) return field_of(member.changes[0]).print();
  std::vector<std::string> entries;
  entries.reserve(member.changes.size());
  for (auto& [epoch, value] : member.changes) {
    entries.push_back(fmt::format("{} = {}", epoch + 1, field_of(value).print()));
  }
  return fmt::format("{{ {} }}", joined(entries));
}

template <class T, class FieldOf>
Field by_epoch_field(ByEpoch<T>& member, const FieldOf& field_of) {
  return {
      field_of(member.changes[0]).accepts + ", or one by epoch such as { 1 = A, 7 = B }",
      [&member, field_of](const Value& value) { return read_by_epoch(member, value, field_of); },
      [&member, field_of] { return print_by_epoch(member, field_of); }};
}

std::optional<Interval> interval_in(const Value& value) {
  using enum Interval::Unit;
  const auto* text = value.as<std::string>();
  if (text == nullptr) return std::nullopt;
  if (*text == "never") return Interval{};
  const std::optional<Quantity> quantity = parse_quantity(*text);
  if (!quantity || quantity->number > kMaxCount) return std::nullopt;
  if (const std::optional<double> seconds = quantity->seconds()) {
    return *seconds <= kMaxCount ? std::optional(Interval{kSeconds, *seconds}) : std::nullopt;
  }
  if (!whole_count(quantity->number)) return std::nullopt;
  const std::string& unit = quantity->unit;
  if (unit == "step" || unit == "steps") return Interval{kSteps, quantity->number};
  if (unit == "epoch" || unit == "epochs") return Interval{kEpochs, quantity->number};
  return std::nullopt;
}

std::string interval_text(Interval interval) {
  if (interval.never()) return "never";
  if (interval.unit == Interval::Unit::kSeconds) return fmt::format("{} s", interval.count);
  return fmt::format("{} {}{}", interval.count,
                     interval.unit == Interval::Unit::kSteps ? "step" : "epoch",
                     interval.count == 1 ? "" : "s");
}

Field interval_field(Interval& member, const char* accepts, bool takes_time) {
  return {accepts,
          [&member, takes_time](const Value& value) {
            const std::optional<Interval> found = interval_in(value);
            member = found.value_or(member);
            return found && (takes_time || found->unit != Interval::Unit::kSeconds);
          },
          [&member] { return toml_string(interval_text(member)); }};
}

bool read_initialiser(Initialiser& member, const Value& value) {
  const Field type = choice(member.type);
  const Field scale = real(member.scale, -kMaxFactor, kMaxFactor);
  member = {InitialiserType::kConstant};
  if (value.kind != Value::Kind::kTable) return type.read(value) || scale.read(value);
  return value.find("type") != nullptr && std::ranges::all_of(value.items, [&](const Value& entry) {
           return entry.key == "type" ? type.read(entry)
                                      : entry.key == "scale" && scale.read(entry);
         });
}

std::string print_initialiser(Initialiser member) {
  if (member.type == InitialiserType::kConstant) return toml_float(member.scale);
  std::string type = choice(member.type).print();
  if (member.scale == 1) return type;
  return fmt::format("{{ type = {}, scale = {} }}", type, toml_float(member.scale));
}

Field initialiser_field(decltype(Field::read) read, decltype(Field::print) print) {
  const Names names = names_of(InitialiserType{});
  return {"an initialiser's name, a constant, or { type = NAME, scale = NUMBER }",
          std::move(read),
          std::move(print),
          {names.begin(), names.end()}};
}

}  // namespace

Field by_epoch(ByEpoch<int>& member, int least, int most) {
  return by_epoch_field(member, [=](int& value) { return integer(value, least, most); });
}

Field by_epoch(ByEpoch<double>& member, double least, double most) {
  return by_epoch_field(member, [=](double& value) { return real(value, least, most); });
}

Field count_interval(Interval& member) {
  return interval_field(member, R"(a count such as "500 steps" or "1 epoch", or "never")", false);
}

Field any_interval(Interval& member) {
  return interval_field(
      member, R"(an interval such as "60 s", "500 steps" or "1 epoch", or "never")", true);
}

Field initialiser(Initialiser& member) {
  return initialiser_field(
      [&member](const Value& value) { return read_initialiser(member, value); },
      [&member] { return print_initialiser(member); });
}

Field initialiser(std::optional<Initialiser>& member) {
  return initialiser_field(
      [&member](const Value& value) { return read_initialiser(member.emplace(), value); },
      [&member] { return member ? print_initialiser(*member) : ""; });
}

Field multipliers(Multipliers& member) {
  const Field weights = real(member.weights, 0, kMaxFactor);
  const Field bias = real(member.bias, 0, kMaxFactor);
  return {weights.accepts + ", or two as [weights, bias]",
          [weights, bias](const Value& value) {
            const bool pair = value.is_pair();
            return weights.read(pair ? value.items[0] : value) &&
                   bias.read(pair ? value.items[1] : value);
          },
          [&member, weights, bias]() -> std::string {
            if (member == Multipliers{}) return "";
            return member.weights == member.bias
                       ? weights.print()
                       : fmt::format("[{}, {}]", weights.print(), bias.print());
          }};
}

Field rising_list(std::vector<int64_t>& member) {
  return {"a list of rising integers, from 1 on",
          [&member](const Value& value) {
            member.clear();
            for (const Value& item : value.items) {
              const int64_t least = member.empty() ? 1 : member.back() + 1;
              if (!integer(member.emplace_back(), least, kMaxCount).read(item)) return false;
            }
            return value.kind == Value::Kind::kList && !member.empty();
          },
          [&member] { return member.empty() ? "" : fmt::format("[{}]", fmt::join(member, ", ")); }};
}

}  // namespace paceline::fields
