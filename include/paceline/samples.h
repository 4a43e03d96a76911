/// @file
/// Data in the caller's memory.
#pragma once

#include <cstdint>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "paceline/export.h"

namespace paceline {

/// Borrows an array of numbers, which must not change until the call that gets it returns.
/// view_of() makes one.
struct ArrayView {
  /// The first number.
  const void* values = nullptr;
  /// As NumPy has it: 'f' for floating point, 'i' and 'u' for integers, 'b' for booleans.
  char kind = 'f';
  /// Of one number.
  int bytes = sizeof(float);
  /// The size of each axis. The first runs over the samples.
  std::vector<int64_t> shape;
  /// The bytes from one index to the next, on each axis. If empty, the last axis runs fastest and
  /// there are no gaps.
  std::vector<int64_t> strides;
};

/// Throws InputError unless an array of `shape` has `count` numbers.
PACELINE_API void require_count(const std::vector<int64_t>& shape, int64_t count);

/// Sees a vector, span or array of numbers as having `shape`, or else one axis. Throws InputError
/// if their count does not fit.
template <std::ranges::contiguous_range Numbers>
ArrayView view_of(Numbers&& numbers, std::vector<int64_t> shape = {}) {
  using Number = std::ranges::range_value_t<Numbers>;
  static_assert(std::is_arithmetic_v<Number>);
  static_assert(std::ranges::borrowed_range<Numbers>, "the view would outlive its numbers");
  if (shape.empty()) shape = {std::ranges::ssize(numbers)};
  require_count(shape, std::ranges::ssize(numbers));
  const char whole = std::is_same_v<Number, bool> ? 'b' : std::is_signed_v<Number> ? 'i' : 'u';
  return {std::ranges::data(numbers),
          std::is_floating_point_v<Number> ? 'f' : whole,
          sizeof(Number),
          std::move(shape),
          {}};
}

/// Where images of four axes have their channels.
enum class Channels {
  /// As fits the model or `data.shape`. Otherwise first, if only that axis is at most 4 long.
  /// Three equal sizes are refused.
  kAutomatic,
  /// N×C×H×W.
  kFirst,
  /// N×H×W×C.
  kLast
};

/// Some samples, read as those of a .npy file are.
struct Samples {
  /// N×D features, or images of N×H×W or four axes. Bytes and 32-bit floats that lie without gaps,
  /// with any channels last, are used in place. All others are copied. Images of bytes are scaled
  /// to 0..1.
  ArrayView inputs{};
  /// A class number or a target for each sample, or one-hot rows. Prediction needs none.
  ArrayView labels{};
  /// In place of `labels`: the name of each sample's class.
  std::span<const std::string> names{};
  /// Of `inputs`.
  Channels channels = Channels::kAutomatic;
};

/// What a run works on, in place of the recipe's `data.source`.
struct Data {
  /// What is trained on, but for any samples that `data.validation` holds out.
  Samples train{};
  /// It replaces `data.validation`.
  std::optional<Samples> validation{};
  /// It replaces `data.test`.
  std::optional<Samples> test{};
  /// Unless empty, the classes in the order of the outputs, whether they occur or not. By default
  /// they are the sorted labels of `train`.
  std::vector<std::string> classes{};
  /// Unless empty, the name of each feature. The model then reads tables by these.
  std::vector<std::string> columns{};
  /// With `columns`: the one that has the labels in such tables.
  std::string label_column = "label";
};

}  // namespace paceline
