#include "data/tables/table_file.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "base/unicode.h"
#include "base/wording.h"
#include "data/gzip.h"
#include "data/tables/header.h"
#include "data/tables/numbers.h"
#include "data/tables/records.h"

namespace paceline {
namespace {

constexpr size_t kMaxColumns = 100'000;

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
Sample best_sample(std::string_view text, const std::string& file, const Request& request) {
  Sample best(text, '\t', file);
  // One column of fractions has no delimiter to be found.
  const auto is_one_number = [](const Record& record) {
    return record.width == 1 && parse_number(record.cells[0], ',');
  };
  if (request.form && request.form->shape.size() == 1 && best.records.size() > 1 &&
      best.records[0].cells[0].find_first_of(",;|") == std::string::npos &&
      std::ranges::all_of(Records(best.records).subspan(1), is_one_number)) {
    return best;
  }
  for (const char delimiter : {';', '|', ','}) {
    Sample other(text, delimiter, file);
    if (other.agreeing > best.agreeing || best.agreeing == 0) best = std::move(other);
  }
  return best;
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

void take_start(TableFile& table, Records records, size_t columns, const Request& request) {
  const auto [start, named] = find_start(records, columns, request);
  const Record& first = records[start];
  table.named = named;
  table.title_lines = start > 0 ? first.line - 1 : 0;
  std::vector<std::string> names = named ? first.cells : std::vector<std::string>();
  // R gives the names of its rows no cell in the header. In a single row, an extra cell is a slip.
  const bool has_row_names = named && first.width + 1 == columns && records.size() > start + 2;
  if (has_row_names) names.insert(names.begin(), "");
  name_columns(table, names,
               named ? std::max(std::min(columns, first.width), names.size()) : columns);
  for (size_t column = 0; column < table.names.size(); ++column) {
    table.starts_as_text.push_back(
        lead_of_text(records.subspan(named ? start + 1 : start), column) > 0);
  }
  table.body = named ? first.after : first.from;
  table.first_line = named ? first.next_line : first.line;
}

/// A spreadsheet's last row of sums would pass for a sample.
void reject_totals(const TableFile& table, Records first_records, const Request& request) {
  constexpr std::string_view kWords[] = {"total", "totals", "grand total", "sum"};
  const std::string_view body =
      table.body.substr(0, table.body.find_last_not_of(",;|\t\r\n \"") + 1);
  const size_t start = body.find_last_of("\r\n") + 1;
  std::string_view word = body.substr(start, body.find(table.delimiter, start) - start);
  word = word.substr(std::min(word.find_first_not_of("\" "), word.size()));
  word = word.substr(0, word.find_last_not_of("\" :") + 1);
  if (start == 0 || !std::ranges::contains(kWords, lower_case(word))) return;
  const auto is_earlier_sample = [&](const Record& record) {
    return record.from.data() < &body[start] && record.cells[0] == word;
  };
  if (std::ranges::any_of(first_records, is_earlier_sample) ||
      known_values(request).contains(std::string(word)))
    return;
  reject("{}: line {} starts with \"{}\", so it seems to sum up the others; remove it", table.name,
         table.first_line + count_line_ends(body), word);
}

}  // namespace

std::string TableFile::place_of(int64_t line, size_t column) const {
  return fmt::format("{}: line {}, column {}{}", name, line, column + 1,
                     named ? fmt::format(" (\"{}\")", excerpt(names[column])) : "");
}

TableFile open_table(const std::filesystem::path& path, const Request& request) {
  TableFile table{.name = path.string(), .content = read_maybe_gzipped(path)};
  std::string_view text = without_byte_order_mark(table.content.text());
  if (text.substr(0, 1000).contains('\0')) {
    reject("{} is not UTF-8 text, but UTF-16 or binary; save it as \"CSV UTF-8\"", table.name);
  }
  // Excel takes this line for the delimiter.
  const bool states_delimiter = text.starts_with("sep=") && text.find_first_of("\r\n") == 5;
  if (states_delimiter) text.remove_prefix(5);
  const Sample sample = best_sample(text, table.name, request);
  if (!sample.fault.empty()) reject("{}", sample.fault);
  if (sample.records.empty()) reject("{} is empty", table.name);
  if (sample.width > kMaxColumns)
    reject("{} has {} columns; the limit is {}", table.name, sample.width, kMaxColumns);

  table.delimiter = sample.delimiter;
  take_start(table, sample.records, count_columns(sample), request);
  reject_totals(table, sample.records, request);
  return table;
}

}  // namespace paceline
