#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "recipe/names.h"
#include "recipe/settings.h"
#include "recipe/value.h"

namespace paceline {

/// Ties one kind of value to one member of the settings, which must outlive it.
struct Field {
  /// Completes "must be ...".
  std::string accepts;
  /// Stores the value, or returns false if it is not acceptable.
  std::function<bool(const Value&)> read;
  /// The member as TOML. Empty if it is unset.
  std::function<std::string()> print;
  /// The words that it takes, from which a misspelt one is guessed.
  std::vector<std::string> choices;
  /// Set for a list of layers, which the reader and the printer descend into themselves.
  std::vector<Layer>* layers = nullptr;
};

namespace fields {

// Bounds are inclusive.

Field flag(bool& member);
Field integer(int& member, int least, int most);
Field integer(int64_t& member, int64_t least, int64_t most);
Field integer(std::optional<int64_t>& member, int64_t least, int64_t most);
Field real(double& member, double least, double most);
Field real(std::optional<double>& member, double least, double most);
Field text(std::string& member);
Field extent(Extent& member, int least, int most);
/// An extent, or "same".
Field padding(Extent& member, bool& same, int most);
/// Two numbers in [0, 1).
Field decay_pair(std::array<double, 2>& member);
Field layers(std::vector<Layer>& member);

// These are made of the fields above.

/// One value, a list with one for each epoch, or a table by the epoch in which each starts.
Field by_epoch(ByEpoch<int>& member, int least, int most);
Field by_epoch(ByEpoch<double>& member, double least, double most);
/// Steps or epochs, which every run counts alike.
Field count_interval(Interval& member);
/// Those, or a time.
Field any_interval(Interval& member);
Field initialiser(Initialiser& member);
Field initialiser(std::optional<Initialiser>& member);
Field multipliers(Multipliers& member);
/// Positive integers in rising order.
Field rising_list(std::vector<int64_t>& member);

// These describe data.

/// None, the data's own, a count, a fraction or a path.
Field portion(decltype(DataSettings::validation)& member);
/// True, false, or "auto" for unset.
Field flag_or_auto(std::optional<bool>& member);
/// A count of features, or channels, height and width.
Field shape(std::optional<Shape>& member, int most_side);
Field column(std::optional<ColumnName>& member);
Field columns(std::vector<ColumnName>& member);
Field class_weights(ClassWeights& member);

Field choice(Names names, std::function<void(size_t)> set, std::function<size_t()> get);

template <class Enum>
Field choice(Enum& member) {
  return choice(
      names_of(member), [&member](size_t index) { member = static_cast<Enum>(index); },
      [&member] { return static_cast<size_t>(member); });
}

}  // namespace fields
}  // namespace paceline
