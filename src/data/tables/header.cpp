#include "data/tables/header.h"

#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "base/unicode.h"
#include "data/tables/numbers.h"

namespace paceline {
namespace {

bool is_number(const std::string& cell) {
  return parse_number(cell, '.').has_value();
}

bool is_text(const std::string& cell) {
  return !is_missing(cell) && !is_number(cell);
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

/// So much that a value which stands alone is hardly a sample's.
bool mostly_repeats(Records records, size_t column) {
  constexpr size_t kRowsForEachValue = 5;
  std::set<std::string_view> values;
  for (const Record& record : records) {
    if (column < record.cells.size()) values.insert(record.cells[column]);
  }
  return kRowsForEachValue * values.size() <= records.size();
}

class StartFinder {
 public:
  StartFinder(Records records, size_t columns, const Request& request)
      : records_(records), columns_(columns), request_(request), values_(known_values(request)) {
    const std::optional<ColumnName>& label = request.settings.label;
    if (label && std::holds_alternative<std::string>(*label))
      names_.insert(folded(std::get<std::string>(*label)));
    if (!request.form || !request.form->table.named) return;
    for (const Column& column : request.form->table.columns) names_.insert(folded(column.name));
  }

  TableStart find() const {
    const size_t full =
        first_index([&](size_t index) { return cells_of(index).size() >= columns_; });
    const size_t first_sample =
        first_index([&](size_t index) { return index >= full || !may_be_title(index); });
    if (first_sample == full && is_header(full))
      return {is_under_title(full) ? full + 1 : full, true};
    // With no header to end them, titles are told from samples by having a single cell.
    const size_t first = first_index([&](size_t index) {
      const bool lone =
          cells_of(index).size() == 1 && (columns_ > 2 || records_[index].width < columns_);
      return index >= first_sample || !lone;
    });
    return {first, first < full && is_header(first)};
  }

 private:
  const std::vector<std::string>& cells_of(size_t index) const { return records_[index].cells; }
  Records below(size_t index) const { return records_.subspan(index + 1); }

  template <class Holds>
  size_t first_index(const Holds& holds) const {
    size_t index = 0;
    while (!holds(index)) ++index;
    return index;
  }

  bool recurs(size_t index, size_t column) const {
    return std::ranges::any_of(below(index), [&](const Record& other) {
      return column < other.cells.size() && other.cells[column] == cells_of(index)[column];
    });
  }

  bool may_be_title(size_t index) const {
    const std::string& first = cells_of(index).front();
    return !is_number(first) && !values_.contains(first) && (first.empty() || !recurs(index, 0));
  }

  /// A name such as 2020 may also be a value, and a value such as "a" a name, so those count only
  /// if all the cells are names.
  int64_t known_names(size_t index) const {
    const std::vector<std::string>& cells = cells_of(index);
    const auto is_known = [&](const std::string& cell) { return names_.contains(folded(cell)); };
    if (std::ranges::all_of(cells, is_known)) return std::ssize(cells);
    return std::ranges::count_if(cells, [&](const std::string& cell) {
      return is_known(cell) && is_text(cell) && !values_.contains(cell);
    });
  }

  bool is_header(size_t index) const {
    if (request_.settings.header) return *request_.settings.header;
    const std::vector<std::string>& cells = cells_of(index);
    if (known_names(index) > 0 || counts_columns(cells)) return true;
    if (std::ranges::any_of(cells, [&](const std::string& cell) {
          return is_text(cell) && values_.contains(cell);
        }))
      return false;
    for (size_t column = 0; column < cells.size(); ++column) {
      if (!is_text(cells[column])) continue;
      if (lead_of_text(below(index), column) < 0) return true;
      if (cells[column].size() > 1 && is_named_as_label(cells[column]) && !recurs(index, column))
        return true;
    }
    const bool trained_without =
        request_.form && !request_.form->table.columns.empty() && !request_.form->table.named;
    return !trained_without && is_all_unique_text(index);
  }

  bool is_all_unique_text(size_t index) const {
    for (size_t column = 0; column < cells_of(index).size(); ++column) {
      if (!is_text(cells_of(index)[column]) || recurs(index, column)) return false;
    }
    return true;
  }

  /// A title may have as many commas as the header, or group its columns.
  bool is_under_title(size_t index) const {
    const size_t next = index + 1;
    if (next + 1 >= records_.size() || cells_of(next).size() < columns_) return false;
    if (known_names(index) + known_names(next) > 0) return known_names(next) > known_names(index);
    bool any_numbers = false;
    bool all_repeat = true;
    for (size_t column = 0; column < columns_; ++column) {
      any_numbers |= lead_of_text(below(next), column) < 0;
      all_repeat &= mostly_repeats(below(next), column);
    }
    return (any_numbers || all_repeat) && is_all_unique_text(next) && is_header(next);
  }

  Records records_;
  size_t columns_;
  const Request& request_;
  /// Of columns, folded.
  std::set<std::string> names_;
  std::set<std::string> values_;
};

}  // namespace

TableStart find_start(Records records, size_t columns, const Request& request) {
  return StartFinder(records, columns, request).find();
}

std::set<std::string> known_values(const Request& request) {
  std::set<std::string> values(request.classes.begin(), request.classes.end());
  if (!request.form) return values;
  for (const Column& column : request.form->table.columns)
    values.insert(column.categories.begin(), column.categories.end());
  return values;
}

int64_t lead_of_text(Records records, size_t column) {
  int64_t lead = 0;
  for (const Record& record : records) {
    if (column < record.cells.size() && !is_missing(record.cells[column]))
      lead += is_number(record.cells[column]) ? -1 : 1;
  }
  return lead;
}

bool is_named_as_label(std::string_view name) {
  constexpr std::string_view kNames[] = {"label", "labels", "target", "class", "y"};
  return std::ranges::contains(kNames, lower_case(name));
}

bool is_named_as_id(const std::string& name) {
  return fnmatch("@(?(*[-_ .])@(id|uuid|key)|index|row?([-_ ])?(number|no))", name.c_str(),
                 FNM_EXTMATCH | FNM_CASEFOLD) == 0 ||
         fnmatch("*[a-z]I[dD]", name.c_str(), 0) == 0;
}

}  // namespace paceline
