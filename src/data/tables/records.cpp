#include "data/tables/records.h"

#include <algorithm>

#include "base/error.h"
#include "base/wording.h"

namespace paceline {
namespace {

constexpr std::string_view kSpaces[] = {" ", "\t", "\u00A0"};

std::string_view trimmed(std::string_view text) {
  for (size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view space : kSpaces) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

}  // namespace

std::string_view RecordReader::cleaned(std::string_view cell) {
  cell = trimmed(cell);
  return cell.starts_with('"') ? trimmed(unquoted(cell.data())) : cell;
}

std::string_view RecordReader::unquoted(const char* quote) {
  const char* close = std::find(quote + 1, end_, '"');
  std::string_view cell(quote + 1, close);
  if (end_ - close > 1 && close[1] == '"') {
    undoubled_ = cell;
    while (end_ - close > 1 && close[1] == '"') {
      const char* kept = close + 1;
      close = std::find(kept + 1, end_, '"');
      undoubled_.append(kept, close);
    }
    cell = undoubled_;
  }
  if (close == end_) reject("{}: line {} opens a quote that is never closed", file_, line_);
  next_ = std::find_if(close + 1, end_, [&](char letter) { return ends_cell(letter); });
  if (!trimmed({close + 1, next_}).empty()) {
    reject(
        "{}: line {} has text after a closing quote, in {}; a quote inside quotes is written twice",
        file_, line_, excerpt({quote, next_}));
  }
  line_ += count_line_ends(cell);
  return cell;
}

int64_t count_line_ends(std::string_view text) {
  int64_t count = 0;
  for (size_t at = text.find('\n'); at != std::string_view::npos; at = text.find('\n', at + 1))
    ++count;
  for (size_t at = text.find('\r'); at != std::string_view::npos; at = text.find('\r', at + 1)) {
    if (!text.substr(at).starts_with("\r\n")) ++count;
  }
  return count;
}

}  // namespace paceline
