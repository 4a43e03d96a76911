#pragma once

#include <vector>

#include "data/tables/numbers.h"
#include "data/tables/table_file.h"

// Whether 1,234 is above a thousand is told by the other numbers around it.
namespace paceline {

/// What some cells say of their decimal mark.
struct MarkEvidence {
  bool point = false;
  bool comma = false;
  /// The first cell that could have either, and its mark.
  Example unclear;
  char unclear_mark = 0;

  void note(const Number& number, std::string_view cell, int64_t line) {
    point |= number.proves == '.';
    comma |= number.proves == ',';
    if (number.unclear == 0 || unclear) return;
    unclear = {line, std::string(cell)};
    unclear_mark = number.unclear;
  }

  void add(const MarkEvidence& later);
  /// 0 if they show none, or both.
  char proven() const { return point == comma ? '\0' : point ? '.' : ','; }
};

/// The mark that usually goes with the table's delimiter.
char likely_mark(const TableFile& table);

/// What it refers to must outlive it.
class DecimalMarks {
 public:
  DecimalMarks(const TableFile& table, const std::vector<MarkEvidence>& columns,
               const Request& request);

  /// 0 if nothing tells.
  char of_file() const;

  /// For a column that has an unclear cell. Throws InputError, which names that, if nothing tells.
  char of_column(size_t column) const;

 private:
  const TableFile& table_;
  const std::vector<MarkEvidence>& columns_;
  /// The recipe's, and that of the training split.
  char given_ = 0;
  char trained_ = 0;
  bool saved_as_trained_ = false;
  MarkEvidence file_;
};

}  // namespace paceline
