#include "data/tables/table.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/log.h"
#include "base/unicode.h"
#include "base/wording.h"
#include "data/holdout.h"
#include "data/labels.h"
#include "data/tables/features.h"
#include "data/tables/header.h"
#include "data/tables/numbers.h"

namespace paceline {
namespace {

using Use = Column::Use;

/// A few slips among the numbers are left for the reading of targets to name.
bool holds_measurements(const Texts& labels) {
  std::vector<std::optional<Number>> by_code;
  for (const std::string& text : labels.distinct()) by_code.push_back(parse_number(text, '.'));
  std::vector<double> numbers;
  for (const int32_t code : labels.codes()) {
    if (by_code[code]) numbers.push_back(by_code[code]->value);
  }
  return 2 * numbers.size() > labels.codes().size() && look_like_measurements(numbers);
}

class TableReader {
 public:
  TableReader(const std::filesystem::path& file, const Request& request)
      : request_(request),
        table_(open_table(file, request)),
        match_(request.form ? match_columns(table_, *request.form, request)
                            : in_file_order(assign_columns(table_, request.settings))),
        labels_(request.labels) {}

  StoredSplit read() {
    request_.form ? read_all() : read_and_settle_kinds();
    require_numbers();
    if (checks_label()) require_label_in_its_place();
    if (table_.title_lines > 0)
      log::data.info(fmt::format("note: {} starts with a title, which ends on line {}", table_.name,
                                 table_.title_lines));
    StoredSplit split{{.size = cells_.rows(), .origin = table_.name, .lines = cells_.lines}};
    if (labels_ == Labels::kTargets) add_targets(split);
    if (labels_ == Labels::kClasses) add_classes(split);
    if (!request_.form) {
      fit_columns(match_.layout, table_, cells_,
                  split_rows(split.samples, request_.settings).train_rows);
      match_.layout.decimal = cells_.decimal;
      match_.layout.delimiter = table_.delimiter;
    }
    choose_form(split.samples);
    encode_rows(match_, table_, cells_, request_.threads, split.samples);
    add_ids(split.samples);
    split.from_rows = !split.samples.shape.flat;
    split.table = std::move(match_.layout);
    return split;
  }

 private:
  /// Whether a column is passed over as the label only because of its place. The extra column may
  /// as well be an id before the others, which would shift them all.
  bool checks_label() const {
    return labels_ == Labels::kSkip && !match_.by_name && label_place_if_any();
  }

  CellKind kind_of(const Column& column) const {
    if (column.use == Use::kIgnored) return CellKind::kUnread;
    if (column.use != Use::kLabel)
      return column.use == Use::kNumber ? CellKind::kNumber : CellKind::kText;
    if (labels_ == Labels::kSkip && !checks_label()) return CellKind::kUnread;
    return labels_ == Labels::kTargets ? CellKind::kNumber : CellKind::kText;
  }

  std::vector<CellKind> kinds() const {
    std::vector<CellKind> kinds(table_.names.size(), CellKind::kUnread);
    for (size_t index = 0; index < match_.places.size(); ++index) {
      if (const auto place = match_.places[index])
        kinds[*place] = kind_of(match_.layout.columns[index]);
    }
    return kinds;
  }

  std::optional<size_t> label_place_if_any() const {
    const std::vector<Column>& columns = match_.layout.columns;
    const auto label = std::ranges::find(columns, Use::kLabel, &Column::use);
    return label != columns.end() ? match_.places[label - columns.begin()] : std::nullopt;
  }
  size_t label_place() const { return label_place_if_any().value(); }

  void require_label_in_its_place() const {
    const size_t place = label_place();
    const auto is_class = [&](const std::string& text) {
      return is_missing(text) || request_.classes.empty() ||
             std::ranges::contains(request_.classes, plain_name(text));
    };
    const std::deque<std::string>& labels = cells_.texts(place).distinct();
    const bool takes_id =
        match_.layout.columns.front().is_input() && is_named_as_id(table_.names.front());
    if (!takes_id && (is_named_as_label(table_.names[place]) ||
                      2 * std::ranges::count_if(labels, is_class) > std::ssize(labels)))
      return;
    reject(
        "{} has one column more than the model takes. They are matched by place, and column {} "
        "does not look like the label; remove the extra one",
        table_.name, place + 1);
  }

  void read_all() {
    cells_ = {};
    cells_ = read_cells(table_, kinds(), request_);
  }

  /// The first rows mostly tell which columns are text, so that one reading is enough.
  void read_and_settle_kinds() {
    std::vector<Column>& columns = match_.layout.columns;
    std::vector<size_t> open;
    for (size_t place = 0; place < columns.size(); ++place) {
      if (columns[place].use != Use::kNumber) continue;
      open.push_back(place);
      if (table_.starts_as_text[place]) columns[place].use = Use::kCategory;
    }
    const std::vector<CellKind> guessed = kinds();
    read_all();
    for (const size_t place : open)
      columns[place].use = cells_.is_mostly_text(place) ? Use::kCategory : Use::kNumber;
    if (labels_ == Labels::kEither) {
      const bool named_class = lower_case(table_.names[label_place()]) == "class";
      labels_ = !named_class && holds_measurements(cells_.texts(label_place())) ? Labels::kTargets
                                                                                : Labels::kClasses;
    }
    if (kinds() != guessed) read_all();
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

  [[noreturn]] void reject_unlabelled() const {
    throw MissingLabels(fmt::format("{} has no labels in its column \"{}\"", table_.name,
                                    excerpt(table_.names[label_place()])));
  }

  void add_targets(StoredSplit& split) const {
    const size_t place = label_place();
    if (cells_.count_numbers(place) == 0) reject_unlabelled();
    for (int64_t row = 0; row < cells_.rows(); ++row) {
      if (std::isnan(split.samples.targets.emplace_back(cells_.number(row, place))))
        reject_empty_label(row);
    }
  }

  void add_classes(StoredSplit& split) const {
    const Texts& texts = cells_.texts(label_place());
    if (std::ranges::all_of(texts.distinct(), is_missing)) reject_unlabelled();
    // Among words, "none" and the like are classes too.
    const bool numbered = std::ranges::all_of(texts.distinct(), [](const std::string& name) {
      return is_missing(name) || parse_number(name, '.');
    });
    std::vector<std::string> names;
    for (const std::string& text : texts.distinct())
      names.emplace_back(numbered && is_missing(text) ? "" : plain_name(text));
    for (int64_t row = 0; row < cells_.rows(); ++row) {
      if (names[texts.codes()[row]].empty()) reject_empty_label(row);
    }
    set_coded_labels(split, texts.codes(), names);
    if (request_.form || !std::ranges::contains(names, "NA")) return;
    log::data.warn(
        table_.name +
        " has the label \"NA\", which counts as a class; remove its rows if it means none");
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

  void add_ids(Dataset& samples) const {
    for (size_t index = 0; index < match_.places.size(); ++index) {
      if (match_.layout.columns[index].use != Use::kId) continue;
      const std::optional<size_t> place = match_.places[index];
      std::vector<std::string>& ids = samples.ids.emplace_back(samples.size);
      for (int64_t row = 0; place && row < samples.size; ++row)
        ids[row] = cells_.texts(*place)[row];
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
  constexpr std::string_view kExtensions[] = {".csv", ".tsv", ".tab", ".txt", ".data", ".test"};
  return std::ranges::contains(kExtensions, extension_of(file));
}

std::optional<std::string> withheld_label(const std::filesystem::path& train,
                                          const std::filesystem::path& test,
                                          const DataSettings& settings) {
  const Request request{.settings = settings};
  return withheld_column(open_table(train, request), open_table(test, request), settings);
}

StoredSplit read_table(const std::filesystem::path& file, const Request& request) {
  return TableReader(file, request).read();
}

}  // namespace paceline
