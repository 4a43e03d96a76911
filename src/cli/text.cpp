#include "cli/text.h"

#include <fmt/core.h>

#include <charconv>
#include <cmath>

namespace paceline::cli {
namespace {

bool is_number(std::string_view text) {
  double value = 0;
  const char* end = text.data() + text.size();
  return std::from_chars(text.data(), end, value).ptr == end && std::isfinite(value);
}

}  // namespace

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

std::string scores(const Evaluation& evaluation) {
  return fmt::format("accuracy {}, loss {:.4g}, samples {}", percent(evaluation.accuracy),
                     evaluation.loss, grouped(evaluation.samples));
}

}  // namespace paceline::cli
