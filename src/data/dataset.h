#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <memory>
#include <numeric>
#include <string>
#include <vector>

#include "base/shape.h"

namespace paceline {

enum class Element { kByte, kFloat };

/// Samples as they were stored, one after another, each in row, column, channel order. Images stay
/// bytes until a tile of a step needs them.
struct Dataset {
  Shape shape;
  Element element = Element::kByte;
  int64_t size = 0;
  const void* values = nullptr;
  /// Keeps `values` alive, be they owned or mapped. Empty if they are borrowed.
  std::shared_ptr<const void> owner;
  /// Each sample's class index. Empty for samples that are only to be predicted.
  std::vector<int32_t> labels;
  /// The file it came from, for messages. May be empty.
  std::string origin;
  /// For regression, in place of the labels, and in the user's units.
  std::vector<float> targets;
  /// Each sample's own file, or its line in a table, where it has such.
  std::vector<std::string> files;
  std::vector<int64_t> lines;
  /// For each id column of a table, each sample's cell.
  std::vector<std::vector<std::string>> ids;

  /// Where the user finds a sample.
  std::string place_of(int64_t row) const {
    if (!files.empty()) return files[row];
    const std::string place =
        lines.empty() ? fmt::format("sample {} (from 0)", row) : fmt::format("line {}", lines[row]);
    return origin.empty() ? place : origin + ": " + place;
  }

  int64_t sample_bytes() const {
    return shape.size() * (element == Element::kByte ? 1 : int64_t{sizeof(float)});
  }
  const void* sample(int64_t row) const {
    return static_cast<const uint8_t*>(values) + row * sample_bytes();
  }
};

/// Positions of samples in a Dataset. A split or an epoch is such a list, never a copy.
using Rows = std::vector<uint32_t>;

inline Rows all_rows(const Dataset& data) {
  Rows rows(data.size);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

/// The name of each class index.
using Classes = std::vector<std::string>;

/// A regression has no classes, and one output.
inline int outputs_for(const Classes& classes) {
  return classes.empty() ? 1 : static_cast<int>(classes.size());
}

}  // namespace paceline
