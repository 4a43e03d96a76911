#include "data/tables/features.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <unordered_map>

#include "base/error.h"
#include "base/log.h"
#include "base/tasks.h"
#include "base/text.h"
#include "base/unicode.h"
#include "base/wording.h"
#include "data/labels.h"

namespace paceline {
namespace {

using Use = Column::Use;

void fit_categories(Column& column, const std::string& file, const Texts& texts,
                    std::span<const uint32_t> rows) {
  std::vector<int64_t> by_code(texts.distinct().size());
  for (const uint32_t row : rows) ++by_code[texts.codes()[row]];
  std::unordered_map<std::string, int64_t> counts;
  for (size_t code = 0; code < by_code.size(); ++code) {
    const std::string& text = texts.distinct()[code];
    if (by_code[code] > 0 && !text.empty()) counts[plain_name(text)] += by_code[code];
    if (counts.size() <= kMaxCategories) continue;
    reject(
        "{}: column \"{}\" has more than {} different texts, such as \"{}\", which is the limit "
        "for categories; name it in data.ignore or data.ids",
        file, excerpt(column.name), kMaxCategories, excerpt(text));
  }
  for (const auto& [name, count] : counts) column.categories.emplace_back(name);
  sort_names(column.categories);
  if (counts.empty()) return;
  warn_of_lookalikes(column.categories,
                     fmt::format("{}: column \"{}\"", file, excerpt(column.name)));
  const auto commonest = std::ranges::max_element(
      column.categories, {}, [&](const std::string& name) { return counts[name]; });
  column.fill = static_cast<float>(commonest - column.categories.begin());
  if (mostly_differ(counts.size(), rows.size())) {
    log::data.warn(
        fmt::format("{}: most texts of column \"{}\", such as \"{}\", differ, and each becomes a "
                    "category; it may belong in data.ignore or data.ids",
                    file, excerpt(column.name), excerpt(*commonest)));
  }
}

constexpr int32_t kUnknown = -1;

/// The index of each distinct text among the column's categories.
std::vector<int32_t> categories_of(const Texts& texts, const Column& column) {
  std::unordered_map<std::string, int32_t> indices;
  for (int32_t index = 0; index < column.features(); ++index)
    indices[column.categories[index]] = index;
  // Spreadsheets turn "true" into "TRUE".
  for (int32_t index = 0; index < column.features(); ++index)
    indices.try_emplace(folded(column.categories[index]), index);
  indices[""] = static_cast<int32_t>(column.fill.value());
  std::vector<int32_t> categories;
  for (const std::string& text : texts.distinct()) {
    auto found = indices.find(plain_name(text));
    if (found == indices.end()) found = indices.find(folded(plain_name(text)));
    categories.push_back(found != indices.end() ? found->second : kUnknown);
  }
  return categories;
}

/// By slot. Absent where all the cells are missing.
std::vector<std::optional<float>> means_of(const Cells& cells, std::span<const uint32_t> rows) {
  std::vector<double> sums(cells.numbers_in_row);
  std::vector<int32_t> counts(sums.size());
  for (const uint32_t row : rows) {
    const float* numbers = cells.numbers_of(row);
    for (size_t slot = 0; slot < sums.size(); ++slot) {
      const bool present = !std::isnan(numbers[slot]);
      sums[slot] += present ? numbers[slot] : 0.0F;
      counts[slot] += present ? 1 : 0;
    }
  }
  std::vector<std::optional<float>> means(sums.size());
  for (size_t slot = 0; slot < sums.size(); ++slot) {
    if (counts[slot] > 0) means[slot] = static_cast<float>(sums[slot] / counts[slot]);
  }
  return means;
}

/// Where one column of numbers comes from and goes to.
struct Move {
  int32_t slot;
  int32_t target;
  /// NaN if there is none.
  float fill;
};

/// The same for one of categories.
struct Mark {
  const int32_t* codes;
  /// For each code; kUnknown if there is none.
  std::vector<int32_t> targets;
};

/// Of feature number `index` in a sample. A row has an image's channels one after another.
int32_t place_in_sample(int64_t index, const Shape& shape) {
  return static_cast<int32_t>(index % shape.pixels() * shape.channels + index / shape.pixels());
}

bool is_byte(float value) {
  return value >= 0 && value <= 255 && value == static_cast<float>(static_cast<int>(value));
}

template <class Value>
class Encoder {
 public:
  Encoder(const TableFile& table, const Cells& cells, const Shape& shape, Value* values)
      : table_(table), cells_(cells), shape_(shape), values_(values) {}

  void run(const Match& match, int threads) {
    int64_t feature = 0;
    for (size_t index = 0; index < match.places.size(); ++index) {
      const Column& column = match.layout.columns[index];
      if (column.use == Use::kNumber) add_move(column, *match.places[index], feature);
      if (column.use == Use::kCategory) add_mark(column, *match.places[index], feature);
      feature += column.features();
    }
    run_over_rows(cells_.rows(), shape_.size(), threads, [&](Range rows) {
      for (int64_t row = rows.begin; row < rows.end; ++row) encode(row);
    });
  }

 private:
  static constexpr bool kBytes = sizeof(Value) == 1;

  void add_move(const Column& column, size_t place, int64_t feature) {
    const float fill = column.fill.value_or(NAN);
    moves_.push_back({static_cast<int32_t>(cells_.columns[place].slot),
                      place_in_sample(feature, shape_), kBytes ? std::round(fill) : fill});
    places_.push_back(place);
  }

  void encode(int64_t row) const {
    const float* __restrict numbers = cells_.numbers_of(row);
    Value* __restrict sample = values_ + row * shape_.size();
    for (const Move& move : moves_) {
      const float value = std::isnan(numbers[move.slot]) ? move.fill : numbers[move.slot];
      if (kBytes ? !is_byte(value) : std::isnan(value))
        reject_cell(row, places_[&move - moves_.data()], value);
      sample[move.target] = static_cast<Value>(value);
    }
    for (const Mark& mark : marks_) {
      if (const int32_t target = mark.targets[mark.codes[row]]; target != kUnknown)
        sample[target] = 1;
    }
  }

  [[noreturn]] void reject_cell(int64_t row, size_t place, float value) const {
    const std::string where = table_.place_of(cells_.lines[row], place);
    if (std::isnan(value)) reject("{} is empty, and the model has nothing to fill it with", where);
    reject("{} is {}, but the model was trained on whole numbers from 0 to 255", where, value);
  }

  void add_mark(const Column& column, size_t place, int64_t first_feature) {
    const Texts& texts = cells_.texts(place);
    Mark& mark = marks_.emplace_back(Mark{texts.codes().data(), categories_of(texts, column)});
    if (std::ranges::contains(mark.targets, kUnknown)) warn_of_unknown(mark, place);
    for (int32_t& target : mark.targets) {
      if (target != kUnknown) target = place_in_sample(first_feature + target, shape_);
    }
  }

  void warn_of_unknown(const Mark& mark, size_t place) const {
    const Texts& texts = cells_.texts(place);
    const auto is_unknown = [&](int32_t code) { return mark.targets[code] == kUnknown; };
    const int64_t first = std::ranges::find_if(texts.codes(), is_unknown) - texts.codes().begin();
    log::data.warn(
        fmt::format("{} has \"{}\", which was not trained on; such cells, {} in this column, count "
                    "as none of its categories",
                    table_.place_of(cells_.lines[first], place), excerpt(texts[first]),
                    grouped(std::ranges::count_if(texts.codes(), is_unknown))));
  }

  const TableFile& table_;
  const Cells& cells_;
  Shape shape_;
  Value* values_;
  std::vector<Mark> marks_;
  std::vector<Move> moves_;
  /// In the file, of each move's column.
  std::vector<size_t> places_;
};

}  // namespace

std::string plain_name(std::string_view cell) {
  if (!cell.ends_with('0')) return composed(cell);
  const size_t mark = cell.find_last_not_of('0');
  // Three zeros may be those of a thousand.
  const bool is_whole = mark != std::string_view::npos && mark > 0 && cell.size() - mark != 4 &&
                        cell.find_first_not_of("-0123456789") == mark &&
                        (cell[mark] == '.' || cell[mark] == ',');
  return composed(is_whole ? cell.substr(0, mark) : cell);
}

void fit_columns(TableLayout& layout, const TableFile& table, const Cells& cells,
                 std::span<const uint32_t> rows) {
  const std::vector<std::optional<float>> means = means_of(cells, rows);
  for (size_t place = 0; place < layout.columns.size(); ++place) {
    Column& column = layout.columns[place];
    if (column.use == Use::kNumber) column.fill = means[cells.columns[place].slot];
    if (column.use == Use::kCategory) fit_categories(column, table.name, cells.texts(place), rows);
    if (!column.is_input() || column.fill) continue;
    log::data.warn(fmt::format("{}: column \"{}\" is empty in the training split, and is ignored",
                               table.name, excerpt(column.name)));
    column.use = Use::kIgnored;
  }
  if (layout.features() == 0) reject("{} has no column left to learn from", table.name);
}

bool holds_only_bytes(const Match& match, const Cells& cells, int threads) {
  std::vector<int64_t> slots;
  for (size_t index = 0; index < match.places.size(); ++index) {
    if (match.layout.columns[index].use == Use::kNumber)
      slots.push_back(cells.columns[*match.places[index]].slot);
  }
  std::atomic<bool> bytes = true;
  run_over_rows(cells.rows(), cells.numbers_in_row, threads, [&](Range rows) {
    for (int64_t row = rows.begin; row < rows.end && bytes; ++row) {
      const float* numbers = cells.numbers_of(row);
      const auto fits = [&](int64_t slot) {
        return is_byte(numbers[slot]) || std::isnan(numbers[slot]);
      };
      if (!std::ranges::all_of(slots, fits)) bytes = false;
    }
  });
  return bytes;
}

void encode_rows(const Match& match, const TableFile& table, const Cells& cells, int threads,
                 Dataset& samples) {
  const Content content = fill_in_memory(
      samples.size * samples.sample_bytes(), table.name, [&](std::span<uint8_t> bytes) {
        if (samples.element == Element::kByte)
          return Encoder(table, cells, samples.shape, bytes.data()).run(match, threads);
        Encoder(table, cells, samples.shape, reinterpret_cast<float*>(bytes.data()))
            .run(match, threads);
      });
  samples.values = content.bytes.data();
  samples.owner = content.owner;
}

}  // namespace paceline
