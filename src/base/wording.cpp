#include "base/wording.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <numeric>

namespace paceline {
namespace {

constexpr size_t kLongestExcerpt = 100;

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t replaced = diagonal + (letter == to[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

std::string initials_of(std::string_view name) {
  std::string initials;
  for (size_t i = 0; i < name.size(); ++i) {
    if (i == 0 || name[i - 1] == '_') initials += name[i];
  }
  return initials;
}

double unlikeness(std::string_view typed, std::string_view known) {
  if (typed == initials_of(known)) return 0;
  const size_t distance = edit_distance(typed, known);
  const size_t longer = std::max(typed.size(), known.size());
  // Only letters left out or only letters added: "decay" for weight_decay, "kernel_size" for
  // kernel.
  const bool abbreviates = distance == longer - std::min(typed.size(), known.size());
  return static_cast<double>(distance) / static_cast<double>(longer) / (abbreviates ? 2 : 1);
}

}  // namespace

std::string without_controls(std::string_view text) {
  std::string safe;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    // UTF-8 spells the controls U+0080 to U+009F as 0xC2 and that byte.
    const bool high_control = byte >= 0x80 && byte < 0xA0 && safe.ends_with('\xC2');
    if (high_control) safe.pop_back();
    if (high_control || byte < 0x20 || byte == 0x7F) {
      safe += fmt::format("\\u{:04X}", byte);
    } else {
      safe += letter;
    }
  }
  return safe;
}

std::string excerpt(std::string_view text) {
  if (text.size() <= kLongestExcerpt) return without_controls(text);
  size_t end = kLongestExcerpt;
  while (end > 0 && (text[end] & 0xC0) == 0x80) --end;  // Not inside a UTF-8 character.
  return without_controls(text.substr(0, end)) + "...";
}

std::string joined(const std::vector<std::string>& parts) {
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string first_few(std::vector<std::string> complaints) {
  constexpr size_t kMostShown = 8;
  if (complaints.size() > kMostShown + 1) {
    complaints[kMostShown] = fmt::format("and {} more", complaints.size() - kMostShown);
    complaints.resize(kMostShown + 1);
  }
  return fmt::format("{}", fmt::join(complaints, "; "));
}

std::string nearest(std::string_view typed, const std::vector<std::string>& known) {
  std::string lower(typed.substr(0, kLongestExcerpt));
  for (char& letter : lower) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return std::ranges::min(known, {},
                          [&](const std::string& name) { return unlikeness(lower, name); });
}

std::vector<Change> changes_between(std::map<std::string, std::string> before,
                                    std::map<std::string, std::string> now) {
  for (const auto& entry : now) before.try_emplace(entry.first, "absent");
  std::vector<Change> changes;
  for (const auto& [key, old_value] : before) {
    const std::string& value = now.try_emplace(key, "absent").first->second;
    if (value != old_value) changes.push_back({key, excerpt(old_value), excerpt(value)});
  }
  return changes;
}

}  // namespace paceline
