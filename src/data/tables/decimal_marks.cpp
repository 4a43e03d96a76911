#include "data/tables/decimal_marks.h"

#include "base/error.h"
#include "base/wording.h"

namespace paceline {

void MarkEvidence::add(const MarkEvidence& later) {
  point |= later.point;
  comma |= later.comma;
  if (unclear) return;
  unclear = later.unclear;
  unclear_mark = later.unclear_mark;
}

char likely_mark(const TableFile& table) {
  return table.delimiter == ';' ? ',' : '.';
}

DecimalMarks::DecimalMarks(const TableFile& table, const std::vector<MarkEvidence>& columns,
                           const Request& request)
    : table_(table),
      columns_(columns),
      trained_(request.form ? request.form->table.decimal : '\0') {
  saved_as_trained_ = request.form && request.form->table.delimiter == table.delimiter;
  const DecimalMark given = request.settings.decimal;
  if (given != DecimalMark::kAuto) given_ = given == DecimalMark::kPoint ? '.' : ',';
  for (const MarkEvidence& column : columns) file_.add(column);
}

char DecimalMarks::of_file() const {
  if (given_ != 0) return given_;
  if (file_.point || file_.comma) return file_.proven();
  const char likely = file_.unclear_mark == likely_mark(table_) ? file_.unclear_mark : '\0';
  if (trained_ == 0) return likely;
  // A table with another delimiter than that of training may have another mark too.
  return saved_as_trained_ || likely == 0 || likely == trained_ ? trained_ : '\0';
}

char DecimalMarks::of_column(size_t column) const {
  const MarkEvidence& own = columns_[column];
  const char mark = given_ == 0 && (own.point || own.comma) ? own.proven() : of_file();
  if (mark != 0) return mark;
  reject(
      "{} has {}, whose mark may be a decimal one or lie between thousands; write it with fewer or "
      "more decimals, or without thousands. In training, data.decimal settles it",
      table_.place_of(own.unclear.line, column), excerpt(own.unclear.text));
}

}  // namespace paceline
