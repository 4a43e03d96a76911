#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "data/tables/table_file.h"
#include "data/tables/texts.h"

namespace paceline {

enum class CellKind { kUnread, kNumber, kText };

/// The cells of one column of a file.
struct ColumnCells {
  /// Of kind kText.
  std::unique_ptr<Texts> texts;

  /// Of kind kNumber: its place in a row of numbers, and the cells that held text.
  int64_t slot = 0;
  int64_t stray_texts = 0;
  Example stray_text;
  /// A number that no float can hold.
  Example overflow;
};

/// The rows of a table that are not empty.
struct Cells {
  std::vector<ColumnCells> columns;
  std::vector<int64_t> lines;
  /// Row by row. NaN where a cell is missing or text.
  Buffer<float> numbers;
  int64_t numbers_in_row = 0;
  /// The file's decimal mark, or 0 if nothing shows that.
  char decimal = 0;

  int64_t rows() const { return std::ssize(lines); }
  const float* numbers_of(int64_t row) const { return numbers.data() + row * numbers_in_row; }
  float number(int64_t row, size_t column) const { return numbers_of(row)[columns[column].slot]; }
  /// The cells of such a column that are numbers.
  int64_t count_numbers(size_t column) const;
  const Texts& texts(size_t column) const { return *columns[column].texts; }
  /// For a column of either kind: whether more of its cells are text than are numbers.
  bool is_mostly_text(size_t column) const;
};

/// Reads each column as its kind says. Throws InputError, with the line, if a row has the wrong
/// length, text is not UTF-8, or a number's decimal mark cannot be told.
Cells read_cells(const TableFile& table, const std::vector<CellKind>& kinds,
                 const Request& request);

}  // namespace paceline
