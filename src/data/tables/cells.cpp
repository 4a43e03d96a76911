#include "data/tables/cells.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/error.h"
#include "base/machine.h"
#include "base/tasks.h"
#include "base/unicode.h"
#include "data/tables/decimal_marks.h"
#include "data/tables/numbers.h"
#include "data/tables/records.h"

namespace paceline {
namespace {

/// How each column is read.
struct ColumnPlan {
  CellKind kind = CellKind::kUnread;
  char decimal = '.';
  int64_t slot = 0;
};

/// Reads some whole lines of a table.
class Piece {
 public:
  Piece(const TableFile& table, const std::vector<ColumnPlan>& plans, std::string_view text,
        int64_t first_line)
      : columns(plans.size()),
        marks(plans.size()),
        table_(table),
        plans_(plans),
        text_(text),
        first_line_(first_line) {}

  /// Writes a row of `numbers` for each of its own, and may write one more.
  void read(float* numbers, int64_t numbers_in_row) {
    for (size_t column = 0; column < plans_.size(); ++column) {
      if (plans_[column].kind == CellKind::kText) columns[column].texts = std::make_unique<Texts>();
    }
    RecordReader reader(text_, table_.delimiter, first_line_, table_.name);
    while (!reader.at_end()) read_row(reader, numbers + std::ssize(lines) * numbers_in_row);
  }

  std::vector<ColumnCells> columns;
  std::vector<MarkEvidence> marks;
  std::vector<int64_t> lines;

 private:
  void read_row(RecordReader& reader, float* numbers) {
    line_ = reader.line();
    const size_t width = plans_.size();
    size_t count = 0;
    // That is how the empty cell of a lone column is told from an empty line.
    size_t filled = width == 1 && reader.rest().starts_with('"') ? 1 : 0;
    do {
      const size_t column = count++;
      if (column < width ? read_cell(reader, column, numbers) : !reader.take_cell().empty())
        filled = count;
    } while (reader.continues());
    if (filled == 0) return forget_texts(std::min(count, width));
    if (count < width || filled > width) {
      reject("{}: line {} has {} cells, but the table has {} columns", table_.name, line_, count,
             width);
    }
    lines.push_back(line_);
  }

  /// Returns false, and has then read nothing, for a cell that is anything else.
  bool read_plain_number(RecordReader& reader, size_t column, float& value) {
    const char decimal = plans_[column].decimal;
    std::string_view rest = reader.rest();
    const bool quoted = rest.starts_with('"');
    rest.remove_prefix(quoted ? 1 : 0);
    Number number;
    const size_t length = parse_plain_start(rest, decimal, number);
    const bool fits =
        quoted ? length < rest.size() && rest[length] == '"' : decimal != table_.delimiter;
    if (length == 0 || !fits || !reader.take_if_cell(length + (quoted ? 2 : 0))) return false;
    if (number.proves != 0 || number.unclear != 0)
      marks[column].note(number, {rest.data(), length}, line_);
    value = static_cast<float>(number.value);
    return true;
  }

  /// Returns whether it holds anything.
  bool read_cell(RecordReader& reader, size_t column, float* numbers) {
    const ColumnPlan& plan = plans_[column];
    if (plan.kind == CellKind::kNumber && read_plain_number(reader, column, numbers[plan.slot]))
      return true;
    const std::string_view cell = reader.take_cell();
    if (plan.kind == CellKind::kNumber) numbers[plan.slot] = number_in(column, cell);
    if (plan.kind == CellKind::kText && columns[column].texts->add(cell) && !is_utf8(cell)) {
      reject("{} is not UTF-8 text; save the file as \"CSV UTF-8\"",
             table_.place_of(line_, column));
    }
    return !cell.empty();
  }

  /// Of an empty row.
  void forget_texts(size_t count) {
    for (size_t column = 0; column < count; ++column) {
      if (plans_[column].kind == CellKind::kText) columns[column].texts->remove_last();
    }
  }

  float number_in(size_t column, std::string_view cell) {
    ColumnCells& found = columns[column];
    const std::optional<Number> number = parse_number(cell, plans_[column].decimal);
    if (!number) {
      if (!is_missing(cell) && found.stray_texts++ == 0)
        found.stray_text = {line_, std::string(cell)};
      return NAN;
    }
    marks[column].note(*number, cell, line_);
    if (std::abs(number->value) <= std::numeric_limits<float>::max())
      return static_cast<float>(number->value);
    if (!found.overflow) found.overflow = {line_, std::string(cell)};
    return 0;
  }

  const TableFile& table_;
  const std::vector<ColumnPlan>& plans_;
  std::string_view text_;
  int64_t first_line_;
  int64_t line_ = 0;
};

/// About as many as asked for, each of whole lines.
std::vector<std::string_view> cut_at_line_feeds(std::string_view text, size_t count) {
  std::vector<std::string_view> parts;
  for (const size_t size = text.size() / count; !text.empty();
       text.remove_prefix(parts.back().size())) {
    parts.push_back(text.substr(0, std::min(text.find('\n', size), text.size() - 1) + 1));
  }
  return parts;
}

struct Scan {
  Cells cells;
  std::vector<MarkEvidence> marks;

  /// The piece's numbers lie at `numbers`.
  void append(Piece& piece, const float* numbers) {
    const size_t count = piece.lines.size() * cells.numbers_in_row;
    float* target = cells.numbers.data() + cells.rows() * cells.numbers_in_row;
    if (target != numbers) std::memmove(target, numbers, count * sizeof(float));
    cells.lines.insert(cells.lines.end(), piece.lines.begin(), piece.lines.end());
    for (size_t column = 0; column < marks.size(); ++column) {
      ColumnCells& all = cells.columns[column];
      ColumnCells added = std::move(piece.columns[column]);
      if (all.texts) {
        all.texts->append(*added.texts);
      } else {
        all.texts = std::move(added.texts);
      }
      all.stray_texts += added.stray_texts;
      if (!all.stray_text) all.stray_text = added.stray_text;
      if (!all.overflow) all.overflow = added.overflow;
      marks[column].add(piece.marks[column]);
    }
  }
};

Scan scan_in_pieces(const TableFile& table, const std::vector<ColumnPlan>& plans, int count) {
  std::vector<Piece> pieces;
  std::vector<int64_t> first_rows{0};
  int64_t line = table.first_line;
  for (const std::string_view text : cut_at_line_feeds(table.body, count)) {
    pieces.emplace_back(table, plans, text, line);
    const int64_t line_ends = count_line_ends(text);
    line += line_ends;
    // A row takes at least a byte for each column.
    first_rows.push_back(first_rows.back() + 2 +
                         std::min(line_ends, std::ssize(text) / std::ssize(plans)));
  }
  Scan scan{
      .cells = {.columns = std::vector<ColumnCells>(plans.size()),
                .numbers_in_row = std::ranges::count(plans, CellKind::kNumber, &ColumnPlan::kind)},
      .marks = std::vector<MarkEvidence>(plans.size())};
  Cells& cells = scan.cells;
  const double row_bytes =
      sizeof(float) * cells.numbers_in_row +
      sizeof(std::string) * std::ranges::count(plans, CellKind::kText, &ColumnPlan::kind);
  require_memory(row_bytes * static_cast<double>(first_rows.back()), table.name);
  cells.numbers = Buffer<float>(first_rows.back() * cells.numbers_in_row);
  const auto numbers_of = [&](size_t piece) {
    return cells.numbers.data() + first_rows[piece] * cells.numbers_in_row;
  };
  run_tasks(std::ssize(pieces), count,
            [&](int64_t piece) { pieces[piece].read(numbers_of(piece), cells.numbers_in_row); });
  for (size_t piece = 0; piece < pieces.size(); ++piece)
    scan.append(pieces[piece], numbers_of(piece));
  for (size_t column = 0; column < plans.size(); ++column)
    cells.columns[column].slot = plans[column].slot;
  return scan;
}

Scan scan_table(const TableFile& table, const std::vector<ColumnPlan>& plans, int threads) {
  constexpr size_t kLeastPieceBytes = 1 << 20;
  const auto count =
      static_cast<int>(std::clamp<size_t>(table.body.size() / kLeastPieceBytes, 1, threads));
  try {
    return scan_in_pieces(table, plans, count);
  } catch (const InputError&) {
    // A cut inside a quoted cell leaves the piece before it with an open quote.
    if (count == 1) throw;
    return scan_in_pieces(table, plans, 1);
  }
}

}  // namespace

int64_t Cells::count_numbers(size_t column) const {
  int64_t count = 0;
  for (int64_t row = 0; row < rows(); ++row) count += std::isnan(number(row, column)) ? 0 : 1;
  return count;
}

bool Cells::is_mostly_text(size_t column) const {
  const ColumnCells& own = columns[column];
  if (!own.texts) return own.stray_texts > 0 && own.stray_texts > count_numbers(column);
  const std::vector<int64_t> counts = own.texts->counts();
  int64_t lead = 0;
  for (size_t code = 0; code < counts.size(); ++code) {
    const std::string& text = own.texts->distinct()[code];
    if (!is_missing(text)) lead += parse_number(text, '.') ? -counts[code] : counts[code];
  }
  return lead > 0;
}

Cells read_cells(const TableFile& table, const std::vector<CellKind>& kinds,
                 const Request& request) {
  std::vector<ColumnPlan> plans;
  int64_t slots = 0;
  plans.reserve(kinds.size());
  for (const CellKind kind : kinds)
    plans.push_back({kind, likely_mark(table), kind == CellKind::kNumber ? slots++ : 0});
  Scan scan = scan_table(table, plans, request.threads);
  if (scan.cells.rows() == 0) reject("{} has a header, but no rows", table.name);

  // Marks in a column of text say nothing.
  for (size_t column = 0; column < plans.size(); ++column) {
    if (kinds[column] == CellKind::kNumber && scan.cells.is_mostly_text(column))
      scan.marks[column] = {};
  }
  const DecimalMarks marks(table, scan.marks, request);
  bool misread = false;
  for (size_t column = 0; column < plans.size(); ++column) {
    if (!scan.marks[column].unclear) continue;
    const char mark = marks.of_column(column);
    misread |= std::exchange(plans[column].decimal, mark) != mark;
  }
  const char decimal = marks.of_file();
  if (misread) {
    scan = {};
    scan = scan_table(table, plans, request.threads);
  }
  scan.cells.decimal = decimal;
  return std::move(scan.cells);
}

}  // namespace paceline
