#include "cli/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <numeric>

namespace paceline::cli {
namespace {

bool is_control(uint32_t code) {
  const bool reorders_text =
      (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return code < 0x20 || (code >= 0x7F && code < 0xA0) || reorders_text;
}

/// The bytes of the first character; 0 if that is a control character or not valid UTF-8.
size_t printable_length(std::string_view text) {
  constexpr std::array<uint32_t, 5> kLeastCode{0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return is_control(lead) ? 0 : 1;
  const size_t length = std::countl_one(lead);
  if (length < 2 || length > 4 || length > text.size()) return 0;
  uint32_t code = lead & (0x7F >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xC0) != 0x80) return 0;
    code = code << 6 | (next & 0x3F);
  }
  const bool surrogate = code >= 0xD800 && code < 0xE000;
  const bool valid = code >= kLeastCode[length] && code <= 0x10FFFF && !surrogate;
  return valid && !is_control(code) ? length : 0;
}

std::string escape_controls(std::string_view text, bool keep_lines) {
  std::string escaped;
  while (!text.empty()) {
    const size_t length = keep_lines && text[0] == '\n' ? 1 : printable_length(text);
    if (length == 0) escaped += fmt::format("\\x{:02x}", static_cast<uint8_t>(text[0]));
    escaped += text.substr(0, length);
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return escaped;
}

bool is_number(std::string_view text) {
  double value = 0;
  const char* end = text.data() + text.size();
  return std::from_chars(text.data(), end, value).ptr == end && std::isfinite(value);
}

int64_t sum_of(const std::vector<int64_t>& counts) {
  return std::accumulate(counts.begin(), counts.end(), int64_t{0});
}

std::string confusion_matrix(const Evaluation& evaluation,
                             const std::vector<std::string>& classes) {
  constexpr size_t kLongestHeading = 5;
  // Long names would make the columns too wide, so numbers stand in and each row ends in its name.
  const bool numbered = std::any_of(classes.begin(), classes.end(), [](const std::string& name) {
    return name.size() > kLongestHeading;
  });
  std::vector<Row> rows(classes.size() + 1, Row{""});
  for (size_t label = 0; label < classes.size(); ++label) {
    const std::vector<int64_t>& counts = evaluation.confusion[label];
    const std::string name = printable(classes[label]);
    const auto total = static_cast<double>(sum_of(counts));
    Row& row = rows[label + 1];
    row[0] = numbered ? std::to_string(label) : name;
    rows[0].push_back(row[0]);
    for (const int64_t count : counts) row.push_back(std::to_string(count));
    row.push_back(total > 0 ? percent(static_cast<double>(counts[label]) / total, 1) : "-");
    if (numbered) row.push_back(name);
  }
  rows[0].emplace_back("recall");
  return "Confusion matrix (rows: true class, columns: predicted)\n" +
         table(rows, std::string(classes.size() + 2, '>') + "<");
}

std::string worst_confusions(const Evaluation& evaluation,
                             const std::vector<std::string>& classes) {
  constexpr size_t kMostShown = 10;
  struct Mistake {
    int64_t count;
    size_t truth;
    size_t guess;
  };
  std::vector<Mistake> mistakes;
  for (size_t truth = 0; truth < classes.size(); ++truth) {
    for (size_t guess = 0; guess < classes.size(); ++guess) {
      const int64_t count = evaluation.confusion[truth][guess];
      if (truth != guess && count > 0) mistakes.push_back({count, truth, guess});
    }
  }
  if (mistakes.empty()) return "Confusion matrix: no class was taken for another\n";
  std::stable_sort(mistakes.begin(), mistakes.end(),
                   [](const Mistake& a, const Mistake& b) { return a.count > b.count; });
  mistakes.resize(std::min(mistakes.size(), kMostShown));
  std::vector<Row> rows{{"samples", "true class", "predicted"}};
  for (const Mistake& mistake : mistakes) {
    rows.push_back({grouped(mistake.count), printable(classes[mistake.truth]),
                    printable(classes[mistake.guess])});
  }
  return "Worst confusions (--json has the whole matrix)\n" + table(rows, "><<");
}

}  // namespace

std::string printable(std::string_view text) {
  return escape_controls(text, false);
}

std::string printable_lines(std::string_view text) {
  return escape_controls(text, true);
}

std::string csv_cell(std::string_view text) {
  std::string cell = printable(text);
  const size_t start = cell.find_first_not_of(' ');
  if (start != std::string::npos && cell.find_first_of("=+-@") == start && !is_number(cell)) {
    cell.insert(0, "'");
  }
  // Many spreadsheets also split at semicolons.
  if (cell.find_first_of(",;\"") == std::string::npos) return cell;
  std::string quoted = "\"";
  for (const char character : cell) quoted.append(character == '"' ? 2 : 1, character);
  return quoted + '"';
}

std::string grouped(int64_t number) {
  if (number < 1000) return std::to_string(number);
  return fmt::format("{},{:03}", grouped(number / 1000), number % 1000);
}

std::string percent(double share, int decimals) {
  const double below_all = 100 - std::pow(10, -decimals);
  return fmt::format("{:.{}f}%", share < 1 ? std::min(100 * share, below_all) : 100 * share,
                     decimals);
}

std::string table(const std::vector<Row>& rows, std::string_view alignment) {
  std::vector<size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      const bool left = i < alignment.size() && alignment[i] == '<';
      text += fmt::format(fmt::runtime(left ? "  {:<{}}" : "  {:>{}}"), row[i], widths[i]);
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string scores(const Evaluation& evaluation) {
  return fmt::format("accuracy {}, loss {:.4g}, samples {}", percent(evaluation.accuracy),
                     evaluation.loss, grouped(evaluation.samples));
}

std::string confusion_text(const Evaluation& evaluation, const std::vector<std::string>& classes) {
  constexpr size_t kMostColumns = 16;
  return classes.size() <= kMostColumns ? confusion_matrix(evaluation, classes)
                                        : worst_confusions(evaluation, classes);
}

}  // namespace paceline::cli
