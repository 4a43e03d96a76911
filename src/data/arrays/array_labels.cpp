#include <algorithm>
#include <filesystem>
#include <optional>

#include "base/error.h"
#include "data/arrays/array.h"
#include "data/labels.h"

namespace paceline {
namespace {

/// NumPy pads text with zeros, and keeps that of kind 'U' as UTF-32.
std::string text_at(const Array& array, int64_t row) {
  const uint8_t* start = array.content.bytes.data() + row * array.axes[0].stride;
  if (array.type.kind == 'S') return {start, std::find(start, start + array.type.bytes, 0)};
  const Gather gather = gather_for({'u', sizeof(char32_t), array.type.big_endian});
  std::u32string letters;
  for (int64_t offset = 0; offset < array.type.bytes; offset += sizeof(char32_t)) {
    double letter = 0;
    gather(start, {&offset, 1}, &letter);
    if (letter == 0) break;
    letters += static_cast<char32_t>(letter);
  }
  try {
    return std::filesystem::path(letters).string();
  } catch (const std::filesystem::filesystem_error&) {
    reject("{}: label {} (from 0) is not valid text", array.name, row);
  }
}

std::vector<std::string> names_in(const Array& array) {
  std::vector<std::string> names;
  names.reserve(array.rows());
  for (int64_t row = 0; row < array.rows(); ++row) names.push_back(text_at(array, row));
  return names;
}

std::vector<double> column_of(const Array& array, int64_t column) {
  const Gather gather = gather_for(array.type);
  const int64_t offset = column == 0 ? 0 : column * array.axes[1].stride;
  std::vector<double> numbers(array.rows());
  for (int64_t row = 0; row < array.rows(); ++row) {
    gather(array.content.bytes.data() + row * array.axes[0].stride, {&offset, 1}, &numbers[row]);
  }
  return numbers;
}

/// The place of each row's one, if all values are 0 or 1.
std::optional<std::vector<double>> ones_in(const Array& array) {
  std::vector<double> places(array.rows());
  std::vector<int64_t> counts(array.rows());
  for (int64_t column = 0; column < array.axes[1].size; ++column) {
    const std::vector<double> values = column_of(array, column);
    for (int64_t row = 0; row < array.rows(); ++row) {
      if (values[row] == 0) continue;
      if (values[row] != 1) return std::nullopt;
      places[row] = static_cast<double>(column);
      ++counts[row];
    }
  }
  for (int64_t row = 0; row < array.rows(); ++row) {
    if (counts[row] == 1) continue;
    reject("{}: row {} (from 0) has {} ones, but a one-hot row has exactly one", array.name, row,
           counts[row]);
  }
  return places;
}

std::vector<double> numbers_in(const Array& array) {
  if (array.row_values() == 1) return column_of(array, 0);
  if (array.axes.size() == 2) {
    if (std::optional<std::vector<double>> places = ones_in(array)) return *places;
    // QMNIST has rows that start with the class, and go on with the writer and the like.
    const NumberType& type = array.type;
    if (type.kind == 'i' && type.bytes == 4 && type.big_endian) return column_of(array, 0);
  }
  reject("{} holds {} values, where one label a sample is needed{}", array.name, array.dimensions(),
         array.file.empty() ? ", or one-hot rows" : "; are the files swapped?");
}

}  // namespace

void add_labels(StoredSplit& split, const Array& array, Labels wanted) {
  require_memory(4.0 * sizeof(double) * static_cast<double>(array.rows()), array.name);
  const bool is_text = gather_for(array.type) == nullptr;
  if (is_text && array.row_values() > 1) {
    reject("{} holds {} texts, where one label a sample is needed", array.name, array.dimensions());
  }
  const std::vector<double> numbers = is_text ? std::vector<double>() : numbers_in(array);
  if (array.rows() != split.samples.size) {
    reject("{} has {} samples, but {} has {} labels; are they of different splits?",
           split.samples.origin, split.samples.size, array.name, array.rows());
  }
  if (is_text) return set_named_labels(split, names_in(array));
  set_numeric_labels(split, numbers, wanted, array.name);
}

}  // namespace paceline
