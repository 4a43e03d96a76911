#include "import/entry.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <sstream>

#include "base/error.h"
#include "base/parsing.h"
#include "base/wording.h"

namespace paceline::importing {
namespace {

std::optional<double> number_within(std::string_view text, Bounds bounds) {
  const std::optional<double> number = number_in<double>(text);
  return number && bounds.holds(*number) ? number : std::nullopt;
}

int integer_in(const Entry& entry, std::string_view text, Bounds bounds) {
  const std::optional<double> number = number_within(text, bounds);
  if (!number || *number != std::floor(*number)) {
    reject("{}: {} takes whole numbers from {} to {}, not {}", entry.origin, entry.key,
           bounds.least, bounds.most, excerpt(entry.text));
  }
  return static_cast<int>(*number);
}

}  // namespace

double Entry::number(Bounds bounds) const {
  if (const std::optional<double> value = number_within(text, bounds)) return *value;
  reject("{}: {} must be a number from {} to {}, not {}", origin, key, bounds.least, bounds.most,
         excerpt(text));
}

int Entry::integer(Bounds bounds) const {
  return integer_in(*this, text, bounds);
}

std::vector<int> Entry::integers(Bounds bounds) const {
  std::string spaced = text;
  std::ranges::replace(spaced, ',', ' ');
  std::istringstream items(spaced);
  std::vector<int> values;
  for (std::string item; items >> item;) values.push_back(integer_in(*this, item, bounds));
  return values;
}

std::string Entry::describe() const {
  return excerpt(key) + (text.empty() ? "" : " = " + excerpt(text));
}

void Entry::refuse(std::string_view advice) const {
  reject("{}: {} has no counterpart in Paceline{}{}", origin, describe(),
         advice.empty() ? "" : "; ", advice);
}

std::vector<const Entry*> Entry::all(std::string_view name) const {
  std::vector<const Entry*> found;
  for (const Entry& entry : entries) {
    if (entry.key != name) continue;
    entry.taken = true;
    found.push_back(&entry);
  }
  return found;
}

const Entry* Entry::find(std::string_view name) const {
  const auto found = std::ranges::find(entries, name, &Entry::key);
  if (found == entries.end()) return nullptr;
  found->taken = true;
  return &*found;
}

const Entry& Entry::required(std::string_view name) const {
  if (const Entry* entry = find(name)) return *entry;
  reject("{}: this {} needs {}", origin, key, name);
}

const Entry& Entry::optional(std::string_view name) const {
  static const Entry kAbsent;
  const Entry* entry = find(name);
  return entry != nullptr ? *entry : kAbsent;
}

double Entry::number_or(std::string_view name, double absent, Bounds bounds) const {
  const Entry* entry = find(name);
  return entry != nullptr ? entry->number(bounds) : absent;
}

int Entry::integer_or(std::string_view name, int absent, Bounds bounds) const {
  const Entry* entry = find(name);
  return entry != nullptr ? entry->integer(bounds) : absent;
}

std::string Entry::text_or(std::string_view name, std::string_view absent) const {
  const Entry* entry = find(name);
  return entry != nullptr ? entry->text : std::string(absent);
}

bool Entry::flag_or(std::string_view name, bool absent) const {
  const Entry* entry = find(name);
  return entry != nullptr ? entry->text == "true" : absent;
}

void Entry::allow_only(std::string_view name, std::string_view value) const {
  for (const Entry* entry : all(name)) {
    if (entry->text != value) entry->refuse(fmt::format("only {} has", value));
  }
}

void Entry::pass_over(Keys names) const {
  for (const std::string_view name : names) {
    for (const Entry* entry : all(name)) entry->take_whole();
  }
}

void Entry::take_whole() const {
  taken = true;
  for (const Entry& entry : entries) entry.take_whole();
}

void Entry::refuse_untaken() const {
  for (const Entry& entry : entries) {
    if (!entry.taken) entry.refuse(fmt::format("or it is misspelt or misplaced in this {}", key));
    entry.refuse_untaken();
  }
}

double tidy(double number) {
  return number_within(fmt::format("{:.10g}", number), kAnyNumber).value_or(number);
}

}  // namespace paceline::importing
