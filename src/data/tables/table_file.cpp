#include "data/tables/table_file.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "base/error.h"
#include "base/unicode.h"
#include "base/wording.h"
#include "data/gzip.h"
#include "data/tables/numbers.h"
#include "data/tables/records.h"

namespace paceline {
namespace {

constexpr size_t kMaxColumns = 100'000;

/// One of the first records that are not empty.
struct Record {
  /// Without any empty ones at the end.
  std::vector<std::string> cells;
  /// With those.
  size_t width = 0;
  /// The text from it on, and that after it, with their lines.
  std::string_view from;
  std::string_view after;
  int64_t line = 0;
  int64_t next_line = 0;
};

using Records = std::span<const Record>;

/// The start of a file, as one delimiter splits it.
class Sample {
 public:
  Sample(std::string_view text, char tried, const std::string& file) : delimiter(tried) {
    constexpr size_t kMostRecords = 200;
    constexpr size_t kLeastRecords = 8;
    constexpr size_t kMostBytes = 200'000;
    RecordReader reader(text, delimiter, 1, file);
    try {
      while (!reader.at_end() && records.size() < kMostRecords &&
             (records.size() < kLeastRecords || text.size() - reader.rest().size() < kMostBytes)) {
        add_record(reader);
      }
    } catch (const InputError& error) {
      fault = error.what();
    }
    std::map<size_t, size_t> counts;
    for (const Record& record : records) ++counts[record.width];
    for (const auto& [other, count] : counts) {
      if (other > 1 && count >= agreeing) std::tie(width, agreeing) = std::pair(other, count);
    }
  }

  char delimiter;
  std::vector<Record> records;
  /// The commonest count of cells above one, and the records that have it.
  size_t width = 1;
  size_t agreeing = 0;
  /// Why it ends early. That may only be the wrong delimiter.
  std::string fault;

 private:
  void add_record(RecordReader& reader) {
    Record record{.from = reader.rest(), .line = reader.line()};
    do {
      const std::string_view cell = reader.take_cell();
      if (record.width++ <= kMaxColumns) record.cells.emplace_back(cell);
    } while (reader.continues());
    while (!record.cells.empty() && record.cells.back().empty()) record.cells.pop_back();
    record.after = reader.rest();
    record.next_line = reader.line();
    if (!record.cells.empty()) records.push_back(std::move(record));
  }
};

/// In a tie the comma loses, since it may be a decimal mark.
Sample best_sample(std::string_view text, const std::string& file) {
  Sample best(text, '\t', file);
  for (const char delimiter : {';', '|', ','}) {
    Sample other(text, delimiter, file);
    if (other.agreeing > best.agreeing || best.agreeing == 0) best = std::move(other);
  }
  return best;
}

bool is_number(const std::string& cell) {
  return parse_number(cell, '.').has_value();
}

bool is_text(const std::string& cell) {
  return !is_missing(cell) && !is_number(cell);
}

int64_t count_in_column(Records records, size_t column, const auto& holds) {
  return std::ranges::count_if(records, [&](const Record& record) {
    return column < record.cells.size() && holds(record.cells[column]);
  });
}

/// What pandas writes for a frame that has no names: 0, 1, 2 and so on.
bool counts_columns(const std::vector<std::string>& cells) {
  constexpr size_t kLeast = 3;
  const size_t first = cells.front().empty() ? 1 : 0;
  for (size_t column = first; column < cells.size(); ++column) {
    if (cells[column] != std::to_string(column - first)) return false;
  }
  return cells.size() >= first + kLeast;
}

/// Whether a cell is the name of a column that the request knows of.
bool has_known_name(const Record& record, const Request& request) {
  std::set<std::string> known;
  if (request.form && request.form->table.named) {
    for (const Column& column : request.form->table.columns) known.insert(folded(column.name));
  } else if (const auto& label = request.settings.label;
             label && std::holds_alternative<std::string>(*label)) {
    known.insert(folded(std::get<std::string>(*label)));
  }
  const auto is_known = [&](const std::string& cell) { return known.contains(folded(cell)); };
  // A name such as 2020 may also be a value.
  return std::ranges::all_of(record.cells, is_known) ||
         std::ranges::any_of(record.cells, [&](const std::string& cell) {
           return is_known(cell) && is_text(cell);
         });
}

bool is_header(const Record& first, Records below, const Request& request) {
  if (request.settings.header) return *request.settings.header;
  if (has_known_name(first, request) || counts_columns(first.cells)) return true;
  bool recurs = false;
  for (size_t column = 0; column < first.cells.size(); ++column) {
    const std::string& cell = first.cells[column];
    if (!is_text(cell)) continue;
    if (count_in_column(below, column, is_number) > count_in_column(below, column, is_text))
      return true;
    const bool own_recurs =
        count_in_column(below, column, [&](const std::string& other) { return other == cell; }) > 0;
    if (!own_recurs && cell.size() > 1 && is_named_as_label(cell)) return true;
    recurs |= own_recurs;
  }
  // All is text, so only a name's being alone in its column tells.
  const bool trained_without = request.form && !request.form->table.named;
  return !recurs && !trained_without && std::ranges::all_of(first.cells, is_text);
}

/// The index of the header, or else of the first row of samples. Titles and notes may come first.
std::pair<size_t, bool> find_start(Records records, size_t columns, const Request& request) {
  const auto fills = [&](const Record& record) { return record.cells.size() >= columns; };
  const size_t full = std::ranges::find_if(records, fills) - records.begin();
  const auto is_note = [](const Record& record) { return !is_number(record.cells.front()); };
  if (std::ranges::all_of(records.first(full), is_note) &&
      is_header(records[full], records.subspan(full + 1), request)) {
    return {full, true};
  }
  const auto is_title = [&](const Record& record) {
    return record.cells.size() == 1 && is_text(record.cells[0]) &&
           (columns > 2 || record.width < columns);
  };
  const size_t first = std::ranges::find_if_not(records, is_title) - records.begin();
  // A header may leave its last columns unnamed.
  return {first, first < full && is_header(records[first], records.subspan(first + 1), request)};
}

void name_columns(TableFile& table, std::vector<std::string> cells, size_t columns) {
  cells.resize(columns);
  std::set<std::string> seen;
  for (size_t place = 0; place < columns; ++place) {
    std::string& name = cells[place];
    if (!is_utf8(name))
      reject("{}: the header is not UTF-8 text; save the file as \"CSV UTF-8\"", table.name);
    if (table.named && (name.empty() || name.starts_with("Unnamed: ")))
      table.unnamed.push_back(place);
    if (name.empty()) name = fmt::format("column {}", place + 1);
    if (!seen.insert(name).second) {
      reject("{} has two columns named \"{}\"; if that line is no header, set data.header = false",
             table.name, excerpt(name));
    }
  }
  table.names = std::move(cells);
}

/// Columns that only a delimiter at the end of each line makes do not count.
size_t count_columns(const Sample& sample) {
  size_t columns = 0;
  for (const Record& record : sample.records) {
    if (record.width == sample.width) columns = std::max(columns, record.cells.size());
  }
  return columns;
}

}  // namespace

std::string TableFile::place_of(int64_t line, size_t column) const {
  return fmt::format("{}: line {}, column {}{}", name, line, column + 1,
                     named ? fmt::format(" (\"{}\")", excerpt(names[column])) : "");
}

bool is_named_as_label(std::string_view name) {
  constexpr std::string_view kNames[] = {"label", "labels", "target", "class", "y"};
  return std::ranges::count(kNames, lower_case(name)) > 0;
}

TableFile open_table(const std::filesystem::path& path, const Request& request) {
  TableFile table{.name = path.string(), .content = read_maybe_gzipped(path)};
  std::string_view text = without_byte_order_mark(table.content.text());
  if (text.substr(0, 1000).find('\0') != std::string_view::npos) {
    reject("{} is not UTF-8 text, but UTF-16 or binary; save it as \"CSV UTF-8\"", table.name);
  }
  // Excel takes this line for the delimiter.
  const bool states_delimiter = text.starts_with("sep=") && text.find_first_of("\r\n") == 5;
  if (states_delimiter) text.remove_prefix(5);
  const Sample sample = best_sample(text, table.name);
  if (!sample.fault.empty()) reject("{}", sample.fault);
  if (sample.records.empty()) reject("{} is empty", table.name);
  if (sample.width > kMaxColumns)
    reject("{} has {} columns; the limit is {}", table.name, sample.width, kMaxColumns);

  const size_t columns = count_columns(sample);
  const auto [start, named] = find_start(sample.records, columns, request);
  const Record& first = sample.records[start];
  table.delimiter = sample.delimiter;
  table.named = named;
  name_columns(table, named ? first.cells : std::vector<std::string>(),
               std::max(columns, named ? first.cells.size() : 0));
  const Records rows = Records(sample.records).subspan(named ? start + 1 : start);
  for (size_t column = 0; column < table.names.size(); ++column) {
    table.starts_as_text.push_back(count_in_column(rows, column, is_text) >
                                   count_in_column(rows, column, is_number));
  }
  table.body = named ? first.after : first.from;
  table.first_line = named ? first.next_line : first.line;
  return table;
}

}  // namespace paceline
