#include "import/rudra_blocks.h"

#include <algorithm>
#include <sstream>

#include "base/error.h"
#include "base/log.h"
#include "base/parsing.h"
#include "base/wording.h"

namespace paceline::importing {
namespace {

constexpr size_t kMaxKeysInBlock = 1000;

struct Line {
  std::string text;
  int number = 0;
};

/// Without comments and empty lines.
std::vector<Line> lines_of(const Source& source) {
  std::istringstream stream(source.text);
  std::vector<Line> lines;
  int number = 1;
  for (std::string line; std::getline(stream, line); ++number) {
    line = without_blanks(line.substr(0, line.find('#')));
    if (!line.empty()) lines.push_back({line, number});
  }
  return lines;
}

void add_assignment(const std::string& line, const std::string& origin, Entry& block) {
  const size_t equals = line.find('=');
  Entry entry{.key = std::string(without_blanks(line.substr(0, equals))), .origin = origin};
  if (equals != std::string::npos) entry.text = without_blanks(line.substr(equals + 1));
  if (entry.key.empty() || entry.text.empty())
    reject("{}: expected `key = value`, or `}}` on its own line, not {}", origin, excerpt(line));
  if (block.entries.size() == kMaxKeysInBlock)
    reject("{}: a block may have at most {} keys", origin, kMaxKeysInBlock);
  const auto earlier = std::ranges::find(block.entries, entry.key, &Entry::key);
  if (earlier == block.entries.end()) return block.entries.push_back(std::move(entry));
  if (earlier->text == entry.text) return;
  log::recipe.warn(fmt::format("{}: {} has no effect, since Rudra takes the first, {}", origin,
                               entry.describe(), excerpt(earlier->text)));
}

}  // namespace

std::vector<Entry> parse_blocks(const Source& source) {
  std::vector<Entry> blocks;
  bool is_open = false;
  for (const auto& [line, number] : lines_of(source)) {
    if (line == (is_open ? "}" : "{")) {
      is_open = !is_open;
      if (is_open) blocks.push_back({.key = "block", .origin = source.origin(number)});
    } else if (is_open) {
      add_assignment(line, source.origin(number), blocks.back());
    } else if (line.find_first_of("{}=") != std::string::npos) {
      // Rudra skips all text between blocks, but this was meant to count.
      reject("{}: {} is outside any block; each brace needs its own line", source.origin(number),
             excerpt(line));
    }
  }
  if (is_open) reject("{}: this block has no closing brace", blocks.back().origin);
  if (blocks.empty()) reject("{} has no block of keys in braces", source.path.string());
  return blocks;
}

bool starts_with_block(const Source& source) {
  const std::vector<Line> lines = lines_of(source);
  return !lines.empty() && lines[0].text == "{";
}

}  // namespace paceline::importing
