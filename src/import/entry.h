#pragma once

#include <initializer_list>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

namespace paceline::importing {

using Keys = std::initializer_list<std::string_view>;

struct Bounds {
  double least = 0;
  double most = 1e30;

  bool holds(double number) const { return number >= least && number <= most; }
};

constexpr Bounds kAnyNumber{-1e30, 1e30};
constexpr Bounds kAboveZero{1e-30, 1e30};
constexpr Bounds kShare{0, 1};
constexpr Bounds kCount{0, std::numeric_limits<int>::max()};
constexpr Bounds kPositiveCount{1, std::numeric_limits<int>::max()};

/// A key of a Caffe or Rudra file, with its value or the entries in its braces.
///
/// Looking a key up marks it as taken, and `refuse_untaken` refuses the rest. So a setting that no
/// code knows of cannot be lost. Every error is an InputError with the file and the line.
struct Entry {
  std::string key;
  std::string text;
  /// "net.prototxt:12".
  std::string origin;
  std::vector<Entry> entries;
  mutable bool taken = false;

  // Its own value.

  double number(Bounds bounds = {}) const;
  int integer(Bounds bounds) const;
  /// The value as a list, with commas or blanks between its items.
  std::vector<int> integers(Bounds bounds) const;
  /// "group = 2".
  std::string describe() const;
  /// For what the other system can compute and Paceline cannot.
  [[noreturn]] void refuse(std::string_view advice = "") const;

  // The entries in it.

  std::vector<const Entry*> all(std::string_view name) const;
  /// Null if it is absent.
  const Entry* find(std::string_view name) const;
  const Entry& required(std::string_view name) const;
  /// An empty entry if it is absent.
  const Entry& optional(std::string_view name) const;
  double number_or(std::string_view name, double absent, Bounds bounds = {}) const;
  int integer_or(std::string_view name, int absent, Bounds bounds) const;
  std::string text_or(std::string_view name, std::string_view absent) const;
  bool flag_or(std::string_view name, bool absent) const;
  /// Refuses any other value.
  void allow_only(std::string_view name, std::string_view value) const;
  /// For keys that change nothing in what is computed.
  void pass_over(Keys names) const;
  void take_whole() const;
  void refuse_untaken() const;
};

/// Without the noise that arithmetic leaves in the last digits, as in 1 - 0.999.
double tidy(double number);

}  // namespace paceline::importing
