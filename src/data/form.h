#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/dataset.h"

namespace paceline {

/// One column of the table that was trained on.
struct Column {
  enum class Use { kNumber, kCategory, kLabel, kId, kIgnored };

  std::string name;
  Use use = Use::kNumber;
  /// Each becomes a feature, which is 1 where the cell names it and otherwise 0.
  std::vector<std::string> categories;
  /// What stands in for an empty cell: a number, or the index of a category.
  std::optional<float> fill;

  /// Of each use, in files and reports.
  static constexpr std::array<std::string_view, 5> kUseNames{"number", "category", "label", "id",
                                                             "ignored"};

  std::string_view use_name() const { return kUseNames[static_cast<size_t>(use)]; }
  bool is_input() const { return use == Use::kNumber || use == Use::kCategory; }
  int64_t features() const { return use == Use::kNumber ? 1 : std::ssize(categories); }
  bool operator==(const Column&) const = default;
};

/// How a table's rows become samples.
struct TableLayout {
  /// In the order of the training file. Empty if that was no table.
  std::vector<Column> columns;
  /// Whether that had a header. If not, the columns are matched by place.
  bool named = false;
  /// Its decimal mark, or 0 if nothing showed that.
  char decimal = 0;
  char delimiter = ',';

  int64_t features() const {
    int64_t count = 0;
    for (const Column& column : columns) count += column.features();
    return count;
  }
  std::vector<std::string> names_for(Column::Use use) const {
    std::vector<std::string> names;
    for (const Column& column : columns) {
      if (column.use == use) names.push_back(column.name);
    }
    return names;
  }
  bool operator==(const TableLayout&) const = default;
};

/// What the training split has settled, and all other data is read by.
struct Form {
  Shape shape;
  Element element = Element::kFloat;
  /// Whether images were stored as flat rows, in channel, row, column order.
  bool from_rows = false;
  TableLayout table;
};

/// What images of a shape on a plain background, such as digits, have in common.
struct Ink {
  /// From 0 to 255.
  int background = 0;
  /// The shape's longer side, as a share of the image's.
  float extent = 1;

  bool operator==(const Ink&) const = default;
};

}  // namespace paceline
