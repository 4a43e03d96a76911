#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace paceline {

/// Writes each control character as `\u001B` or the like, which TOML reads and terminals ignore.
std::string without_controls(std::string_view text);

/// A user's text for a message: without control characters, and cut short if it is long.
std::string excerpt(std::string_view text);

/// "a, b, c".
std::string joined(const std::vector<std::string>& parts);

/// "a; b; and 12 more", for a message that would otherwise have no bound.
std::string first_few(std::vector<std::string> complaints);

/// The one of `known`, which is not empty, that `typed` was most likely meant to be.
std::string nearest(std::string_view typed, const std::vector<std::string>& known);

struct Change {
  std::string key;
  /// Excerpts, or "absent".
  std::string before;
  std::string now;
};

/// Each key whose value differs, in order.
std::vector<Change> changes_between(std::map<std::string, std::string> before,
                                    std::map<std::string, std::string> now);

}  // namespace paceline
