#include "data/tables/table.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/wording.h"
#include "data/holdout.h"
#include "data/labels.h"
#include "data/tables/features.h"
#include "data/tables/numbers.h"

namespace paceline {
namespace {

using Use = Column::Use;

class TableReader {
 public:
  TableReader(const std::filesystem::path& file, const Request& request)
      : request_(request),
        table_(open_table(file, request)),
        match_(request.form ? match_columns(table_, *request.form, request)
                            : in_file_order(assign_columns(table_, request.settings))),
        labels_(request.labels) {}

  StoredSplit read() {
    cells_ = read_cells(table_, kinds(), request_);
    if (!request_.form && settle_kinds()) {
      cells_ = {};
      cells_ = read_cells(table_, kinds(), request_);
    }
    require_numbers();
    StoredSplit split{{.size = cells_.rows(), .origin = table_.name, .lines = cells_.lines}};
    if (labels_ != Labels::kSkip) add_labels(split);
    if (!request_.form) {
      fit_columns(match_.layout, table_, cells_,
                  split_rows(split.samples, request_.settings).train_rows);
      match_.layout.decimal = cells_.decimal;
    }
    choose_form(split.samples);
    encode_rows(match_, table_, cells_, request_.threads, split.samples);
    add_ids(split.samples);
    split.from_rows = !split.samples.shape.flat;
    split.table = std::move(match_.layout);
    return split;
  }

 private:
  CellKind kind_of(const Column& column) const {
    if (column.use == Use::kIgnored || (column.use == Use::kLabel && labels_ == Labels::kSkip))
      return CellKind::kUnread;
    const bool numbers =
        column.use == Use::kNumber || (column.use == Use::kLabel && labels_ != Labels::kClasses);
    return numbers ? CellKind::kNumber : CellKind::kText;
  }

  std::vector<CellKind> kinds() const {
    std::vector<CellKind> kinds(table_.names.size(), CellKind::kUnread);
    for (size_t index = 0; index < match_.places.size(); ++index) {
      if (const auto place = match_.places[index])
        kinds[*place] = kind_of(match_.layout.columns[index]);
    }
    return kinds;
  }

  size_t label_place() const {
    const std::vector<Column>& columns = match_.layout.columns;
    return match_.places[std::ranges::find(columns, Use::kLabel, &Column::use) - columns.begin()]
        .value();
  }

  std::vector<double> label_numbers() const {
    const size_t place = label_place();
    std::vector<double> numbers(cells_.rows());
    for (int64_t row = 0; row < cells_.rows(); ++row) {
      numbers[row] = cells_.number(row, place);
      if (std::isnan(numbers[row])) reject_empty_label(row);
    }
    return numbers;
  }

  /// Returns whether some column that was read as numbers has to be read as text.
  bool settle_kinds() {
    const std::vector<CellKind> before = kinds();
    for (size_t place = 0; place < before.size(); ++place) {
      Column& column = match_.layout.columns[place];
      if (column.use == Use::kNumber && cells_.is_mostly_text(place)) column.use = Use::kCategory;
    }
    if (labels_ == Labels::kEither) {
      const size_t place = label_place();
      const bool has_text = cells_.columns[place].stray_texts > 0;
      labels_ = has_text || !look_like_measurements(label_numbers()) ? Labels::kClasses
                                                                     : Labels::kTargets;
    }
    return kinds() != before;
  }

  void require_numbers() const {
    for (size_t place = 0; place < cells_.columns.size(); ++place) {
      if (const Example& cell = cells_.columns[place].stray_text) {
        const bool is_input = !request_.form && match_.layout.columns[place].is_input();
        reject(
            "{} has \"{}\", where a number is needed{}", table_.place_of(cell.line, place),
            excerpt(cell.text),
            is_input ? "; correct it, or name the column in data.categories or data.ignore" : "");
      }
      if (const Example& cell = cells_.columns[place].overflow) {
        reject("{} has {}, which is not a finite 32-bit float", table_.place_of(cell.line, place),
               excerpt(cell.text));
      }
    }
  }

  [[noreturn]] void reject_empty_label(int64_t row) const {
    reject("{} has no label", table_.place_of(cells_.lines[row], label_place()));
  }

  void add_labels(StoredSplit& split) {
    const size_t place = label_place();
    std::vector<std::string>& names = cells_.columns[place].texts;
    const bool has_none = labels_ == Labels::kTargets ? cells_.count_numbers(place) == 0
                                                      : std::ranges::all_of(names, is_missing);
    if (has_none)
      throw MissingLabels(fmt::format("{} has no labels in its column \"{}\"", table_.name,
                                      excerpt(table_.names[place])));
    if (labels_ == Labels::kTargets)
      return set_numeric_labels(split, label_numbers(), labels_, table_.name);
    // Among words, "none" and the like are classes too.
    const bool numbered = std::ranges::all_of(
        names, [](const std::string& name) { return is_missing(name) || parse_number(name, '.'); });
    for (int64_t row = 0; row < cells_.rows(); ++row) {
      if (names[row].empty() || (numbered && is_missing(names[row]))) reject_empty_label(row);
      names[row].resize(plain_name(names[row]).size());
    }
    set_named_labels(split, names);
  }

  void choose_form(Dataset& samples) const {
    const int64_t features = match_.layout.features();
    const std::optional<Shape> image =
        request_.shape() ? request_.image_in_rows(features) : shape_of_pixels(match_.layout);
    samples.shape = image.value_or(Shape::features(static_cast<int>(features)));
    const bool bytes =
        image && (request_.form ? request_.form->element == Element::kByte
                                : holds_only_bytes(match_, cells_, request_.threads));
    samples.element = bytes ? Element::kByte : Element::kFloat;
  }

  void add_ids(Dataset& samples) {
    for (size_t index = 0; index < match_.places.size(); ++index) {
      if (match_.layout.columns[index].use != Use::kId) continue;
      const std::optional<size_t> place = match_.places[index];
      samples.ids.push_back(place ? std::move(cells_.columns[*place].texts)
                                  : std::vector<std::string>(samples.size));
    }
  }

  const Request& request_;
  TableFile table_;
  Match match_;
  Labels labels_;
  Cells cells_;
};

}  // namespace

bool is_table_file(const std::filesystem::path& file) {
  constexpr std::string_view kExtensions[] = {".csv", ".tsv", ".tab", ".txt", ".data"};
  return std::ranges::count(kExtensions, extension_of(file)) > 0;
}

StoredSplit read_table(const std::filesystem::path& file, const Request& request) {
  return TableReader(file, request).read();
}

}  // namespace paceline
