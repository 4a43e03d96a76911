#include <fnmatch.h>

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "advice/plans.h"
#include "base/wording.h"
#include "data/tables/cells.h"
#include "data/tables/columns.h"
#include "data/tables/features.h"
#include "data/tables/header.h"

namespace paceline::advice {
namespace {

using Use = Column::Use;

/// Such as 2024-01, 2024-01-31 12:00, 31.1.24 or 31-Jan-2024.
bool looks_like_date(const std::string& text) {
  const auto starts_as = [&](const std::string& pattern) {
    return fnmatch((pattern + "?([ T]*)").c_str(), text.substr(0, 40).c_str(), FNM_EXTMATCH) == 0;
  };
  return starts_as("[12][0-9][0-9][0-9][-/.]+([0-9])?([-/.]+([0-9]))") ||
         starts_as("+([0-9])[-/.]+([0-9A-Za-z])[-/.][0-9]+([0-9])");
}

/// Goes through the columns that the settings leave as numbers.
class Survey {
 public:
  Survey(const std::filesystem::path& file, int threads, Draft& draft)
      : draft_(draft),
        data_(draft.settings.data),
        request_{.settings = data_, .threads = threads},
        table_(open_table(file, request_)),
        layout_(assign_columns(table_, data_)) {}

  void run() {
    std::vector<CellKind> kinds;
    kinds.reserve(layout_.columns.size());
    for (const Column& column : layout_.columns)
      kinds.push_back(column.use == Use::kNumber ? CellKind::kNumber : CellKind::kUnread);
    const Cells numbers = read_cells(table_, kinds, request_);
    for (size_t place = 0; place < kinds.size(); ++place) {
      if (layout_.columns[place].use == Use::kLabel) data_.label = name_of(place);
      if (kinds[place] == CellKind::kUnread) continue;
      kinds[place] = has_much_text(numbers, place) ? CellKind::kText : CellKind::kUnread;
      if (kinds[place] == CellKind::kUnread) judge_numbers(numbers, place);
    }
    for (const size_t place : table_.unnamed) {
      if (!std::ranges::contains(data_.ignore, name_of(place)) &&
          layout_.columns[place].use == Use::kIgnored)
        ignore(place, "has no name");
    }
    if (!std::ranges::contains(kinds, CellKind::kText)) return;
    const Cells texts = read_cells(table_, kinds, request_);
    for (size_t place = 0; place < kinds.size(); ++place) {
      if (kinds[place] == CellKind::kText) judge_texts(texts.texts(place), place);
    }
  }

 private:
  ColumnName name_of(size_t place) const {
    return table_.named ? ColumnName(table_.names[place])
                        : ColumnName(static_cast<int64_t>(place) + 1);
  }

  static size_t count_distinct(const Cells& cells, size_t place) {
    std::unordered_set<float> values;
    for (int64_t row = 0; row < cells.rows(); ++row) {
      if (const float value = cells.number(row, place); !std::isnan(value)) values.insert(value);
    }
    return values.size();
  }

  /// A little among many values is more likely a slip, which reading then reports.
  static bool has_much_text(const Cells& cells, size_t place) {
    constexpr int64_t kMostSlips = 5;
    constexpr size_t kFewValues = 10;
    const int64_t texts = cells.columns[place].stray_texts;
    if (cells.is_mostly_text(place)) return true;
    return texts > kMostSlips &&
           (10 * texts > cells.count_numbers(place) || count_distinct(cells, place) <= kFewValues);
  }

  /// It rises from 0 or 1, though some rows may have been deleted.
  static bool counts_rows(const Cells& cells, size_t place) {
    constexpr int64_t kLeastRows = 10;
    for (int64_t row = 1; row < cells.rows(); ++row) {
      if (!std::isgreater(cells.number(row, place), cells.number(row - 1, place))) return false;
    }
    const float first = cells.number(0, place);
    return cells.rows() >= kLeastRows && (first == 0 || first == 1);
  }

  void judge_numbers(const Cells& cells, size_t place) {
    // From here on, floats cannot tell whole numbers apart.
    constexpr float kLargeId = 1 << 24;
    // Alone, such a column is what the label depends on.
    if (layout_.columns.size() <= 2) return;
    if (!is_named_as_id(table_.names[place]) && (place > 0 || !counts_rows(cells, place))) return;
    bool is_large = false;
    for (int64_t row = 0; row < cells.rows(); ++row) {
      const float value = cells.number(row, place);
      if (value > std::floor(value)) return;
      is_large |= value > kLargeId;
    }
    if (is_large || 2 * count_distinct(cells, place) > cells.lines.size()) carry(place);
  }

  void judge_texts(const Texts& texts, size_t place) {
    std::unordered_set<std::string> distinct;
    size_t filled = 0;
    size_t seen = 0;
    const std::vector<int64_t> counts = texts.counts();
    // So many are enough to tell.
    for (size_t code = 0; code < counts.size() && distinct.size() <= kMaxCategories; ++code) {
      seen += counts[code];
      if (texts.distinct()[code].empty()) continue;
      distinct.insert(plain_name(texts.distinct()[code]));
      filled += counts[code];
    }
    if (distinct.size() == seen && data_.ids.empty()) return carry(place);
    if (2 * static_cast<size_t>(std::ranges::count_if(distinct, looks_like_date)) >
        distinct.size()) {
      return ignore(place,
                    "has dates, and later ones would all be new categories. Give its parts, such "
                    "as the month, columns of their own");
    }
    if (distinct.size() > kMaxCategories || mostly_differ(distinct.size(), filled)) {
      return ignore(place, "has too many different texts for them to be categories");
    }
    data_.categories.push_back(name_of(place));
  }

  void carry(size_t place) {
    data_.ids.push_back(name_of(place));
    draft_.explain(
        "data.ids",
        "\"{}\" only tells rows apart. It is not learned from, but copied to predictions.",
        excerpt(table_.names[place]));
  }

  void ignore(size_t place, std::string_view reason) {
    data_.ignore.push_back(name_of(place));
    draft_.explain("data.ignore", "\"{}\" {}.", excerpt(table_.names[place]), reason);
  }

  Draft& draft_;
  DataSettings& data_;
  Request request_;
  TableFile table_;
  TableLayout layout_;
};

}  // namespace

void plan_columns(const std::filesystem::path& table, int threads, Draft& draft) {
  Survey(table, threads, draft).run();
  if (draft.settings.data.categories.empty()) return;
  draft.explain("data.categories",
                "Each value of these columns becomes an input. Add any whose numbers are codes.");
}

}  // namespace paceline::advice
