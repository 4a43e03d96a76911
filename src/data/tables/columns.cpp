#include "data/tables/columns.h"

#include <fnmatch.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/error.h"
#include "base/log.h"
#include "base/unicode.h"
#include "base/wording.h"
#include "data/tables/header.h"

namespace paceline {
namespace {

using Use = Column::Use;

/// Without a header, only so many columns are known for pixels.
constexpr size_t kMnistPixels = 784;

/// Finds columns by name, and failing that by a name that differs only in case.
class NameIndex {
 public:
  explicit NameIndex(const TableFile& table) : table_(table) {
    for (size_t place = 0; place < table.names.size(); ++place) {
      exact_[table.names[place]] = place;
      const auto [entry, is_new] = folded_.try_emplace(folded(table.names[place]), place);
      if (!is_new) entry->second.reset();
    }
  }

  std::optional<size_t> find(const std::string& name) const {
    if (const auto found = exact_.find(name); found != exact_.end()) return found->second;
    const auto found = folded_.find(folded(name));
    return found != folded_.end() ? found->second : std::nullopt;
  }

  /// `need` says who asks for it.
  std::string complaint(const std::string& name, std::string_view need) const {
    const std::string start =
        fmt::format("{} has no column \"{}\", which {}", table_.name, excerpt(name), need);
    if (!table_.named) return start + ": it seems to have no header";
    return fmt::format("{}; its columns are {}", start, excerpt(joined(table_.names)));
  }

  size_t place_of(const ColumnName& column, std::string_view key) const {
    const auto width = std::ssize(table_.names);
    if (const auto* place = std::get_if<int64_t>(&column)) {
      if (*place > width || *place < -width)
        reject("{} names column {}, but {} has {}", key, *place, table_.name, width);
      return *place > 0 ? *place - 1 : width + *place;
    }
    const auto& name = std::get<std::string>(column);
    const std::optional<size_t> place = find(name);
    if (!place) reject("{}", complaint(name, fmt::format("{} names", key)));
    return *place;
  }

 private:
  const TableFile& table_;
  std::map<std::string, size_t> exact_;
  std::map<std::string, std::optional<size_t>> folded_;
};

bool is_named_as_pixel(const Column& column) {
  return fnmatch("@(pixel*([-_ .0-9])[0-9]|+([0-9])x+([0-9]))", column.name.c_str(),
                 FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

/// The one that is named as a label or is alone among pixels, or else the last.
size_t likely_label(const TableFile& table, const TableLayout& layout) {
  std::vector<size_t> free;
  std::vector<size_t> named;
  std::vector<size_t> unlike_pixels;
  for (size_t place = 0; place < layout.columns.size(); ++place) {
    const Column& column = layout.columns[place];
    if (!column.is_input()) continue;
    free.push_back(place);
    if (is_named_as_label(column.name)) named.push_back(place);
    if (!is_named_as_pixel(column)) unlike_pixels.push_back(place);
  }
  if (free.size() < 2) {
    reject(
        "{} needs a column of labels and at least one other, with commas, semicolons or tabs "
        "between",
        table.name);
  }
  // Amid other columns, a class is that of a ticket or a pupil; and beside x, y is a coordinate.
  std::erase_if(named, [&](size_t place) {
    const std::string name = lower_case(table.names[place]);
    return name == "y" ? NameIndex(table).find("x").has_value()
                       : name == "class" && place != free.front() && place != free.back();
  });
  if (named.size() > 1) {
    reject("{} has the columns \"{}\" and \"{}\"; say which to predict with --label", table.name,
           table.names[named[0]], table.names[named[1]]);
  }
  if (named.size() == 1) return named.front();
  if (unlike_pixels.size() == 1) return unlike_pixels.front();
  return !table.named && free.size() == kMnistPixels + 1 ? free.front() : free.back();
}

TableLayout all_numbers(const TableFile& table) {
  TableLayout layout{.named = table.named};
  for (const std::string& name : table.names) layout.columns.push_back({name});
  return layout;
}

/// For a model that has seen no such table: the file has its inputs in order, and perhaps a label.
Match match_plain(const TableFile& table, const Form& form, const Request& request) {
  const int64_t surplus = std::ssize(table.names) - std::ssize(table.unnamed) - form.shape.size();
  if (surplus != 0 && surplus != 1) {
    reject("{} has {} columns, but the model takes {} values, with or without a label", table.name,
           table.names.size(), form.shape.size());
  }
  if (surplus == 0 && request.labels != Labels::kSkip)
    throw MissingLabels(table.name + " has no column of labels");
  TableLayout layout = all_numbers(table);
  for (const size_t place : table.unnamed) layout.columns[place].use = Use::kIgnored;
  if (surplus == 1) layout.columns[likely_label(table, layout)].use = Use::kLabel;
  return in_file_order(std::move(layout));
}

Match match_by_place(const TableFile& table, const TableLayout& layout, Labels wanted) {
  const size_t width = layout.columns.size();
  if (table.names.size() == width) return in_file_order(layout);
  if (table.names.size() != width - 1) {
    reject(
        "{} has {} columns, but the table that was trained on had {} with its label. Columns are "
        "matched by name only if both have a header",
        table.name, table.names.size(), width);
  }
  if (wanted != Labels::kSkip) throw MissingLabels(table.name + " has no column of labels");
  Match match{layout};
  size_t place = 0;
  for (const Column& column : layout.columns) {
    match.places.push_back(column.use == Use::kLabel ? std::nullopt : std::optional(place++));
  }
  return match;
}

Match match_by_name(const TableFile& table, const TableLayout& layout, Labels wanted) {
  const NameIndex index(table);
  Match match{.layout = layout, .by_name = true};
  std::vector<bool> taken(table.names.size());
  // Exact names go first, so that "Age" does not stand in for a missing "age" as well.
  for (const Column& column : layout.columns) {
    const std::optional<size_t> place = index.find(column.name);
    if (place && table.names[*place] == column.name) taken[*place] = true;
  }
  for (const Column& column : layout.columns) {
    std::optional<size_t> place = index.find(column.name);
    if (place && table.names[*place] != column.name && taken[*place]) place.reset();
    if (place) taken[*place] = true;
    if (!place && column.is_input()) reject("{}", index.complaint(column.name, "the model needs"));
    match.places.push_back(place);
  }
  const auto label = std::ranges::find(layout.columns, Use::kLabel, &Column::use);
  if (wanted != Labels::kSkip && !match.places[label - layout.columns.begin()]) {
    throw MissingLabels(index.complaint(label->name, "holds the labels"));
  }
  return match;
}

TableLayout with_given_uses(const TableFile& table, const DataSettings& settings) {
  const NameIndex index(table);
  TableLayout layout = all_numbers(table);
  const auto assign = [&](const ColumnName& name, std::string_view key, Use use) {
    Column& column = layout.columns[index.place_of(name, key)];
    if (column.use != Use::kNumber && column.use != use) {
      reject("{} names the column \"{}\", to which another key gives another use", key,
             excerpt(column.name));
    }
    column.use = use;
  };
  if (settings.label) assign(*settings.label, "data.label", Use::kLabel);
  for (const ColumnName& name : settings.ignore) assign(name, "data.ignore", Use::kIgnored);
  for (const ColumnName& name : settings.ids) assign(name, "data.ids", Use::kId);
  for (const ColumnName& name : settings.categories)
    assign(name, "data.categories", Use::kCategory);
  // Such a column mostly numbers the rows, and would give away labels that are sorted.
  for (const size_t place : table.unnamed) {
    if (layout.columns[place].use == Use::kNumber) layout.columns[place].use = Use::kIgnored;
  }
  return layout;
}

}  // namespace

TableLayout assign_columns(const TableFile& table, const DataSettings& settings) {
  TableLayout layout = with_given_uses(table, settings);
  for (const size_t place : table.unnamed) {
    if (layout.columns[place].use != Use::kIgnored) continue;
    log::data.info(
        fmt::format("note: column {} of {} has no name, and is ignored", place + 1, table.name));
  }
  if (!settings.label) {
    Column& label = layout.columns[likely_label(table, layout)];
    label.use = Use::kLabel;
    log::data.info(fmt::format("note: \"{}\" is taken for the label; --label names another column",
                               excerpt(label.name)));
  }
  if (std::ranges::none_of(layout.columns, &Column::is_input))
    reject("{} has no column left to learn from", table.name);
  return layout;
}

Match in_file_order(TableLayout layout) {
  Match match{std::move(layout)};
  for (size_t place = 0; place < match.layout.columns.size(); ++place)
    match.places.emplace_back(place);
  return match;
}

Match match_columns(const TableFile& table, const Form& form, const Request& request) {
  const TableLayout& layout = form.table;
  if (layout.columns.empty()) return match_plain(table, form, request);
  // Each source of digits has its own names for the same pixels, and its own place for the label.
  if (!form.shape.flat && table.named) {
    const NameIndex index(table);
    const auto is_here = [&](const std::string& name) { return index.find(name).has_value(); };
    if (!std::ranges::all_of(layout.names_for(Use::kNumber), is_here))
      return match_plain(table, form, request);
  }
  return (table.named && layout.named ? match_by_name : match_by_place)(table, layout,
                                                                        request.labels);
}

std::optional<std::string> withheld_column(const TableFile& train, const TableFile& test,
                                           const DataSettings& settings) {
  if (!train.named || !test.named) return std::nullopt;
  const NameIndex index(test);
  std::vector<std::string> lacking;
  for (const Column& column : with_given_uses(train, settings).columns) {
    const bool shared = index.find(column.name).has_value();
    if (shared && is_named_as_label(column.name) && lower_case(column.name) != "class")
      return std::nullopt;
    if (!shared && column.is_input()) lacking.push_back(column.name);
  }
  return lacking.size() == 1 ? std::optional(lacking.front()) : std::nullopt;
}

std::optional<Shape> shape_of_pixels(const TableLayout& layout) {
  constexpr int kLeastSide = 8;
  const int64_t count = layout.features();
  const auto side = static_cast<int>(std::lround(std::sqrt(count)));
  const bool pixels = std::ranges::all_of(layout.columns, [&](const Column& column) {
    if (column.use != Use::kNumber) return column.use != Use::kCategory;
    return layout.named ? is_named_as_pixel(column) : count == kMnistPixels;
  });
  return pixels && side >= kLeastSide && int64_t{side} * side == count
             ? std::optional(Shape{1, side, side})
             : std::nullopt;
}

}  // namespace paceline
