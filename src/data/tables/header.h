#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "data/format.h"

// Tells titles, the header and samples apart.
namespace paceline {

/// One of the first records that are not empty.
struct Record {
  /// Without any empty ones at the end.
  std::vector<std::string> cells;
  /// With those.
  size_t width = 0;
  /// The text from it on, and that after it, with their lines.
  std::string_view from;
  std::string_view after;
  int64_t line = 0;
  int64_t next_line = 0;
};

using Records = std::span<const Record>;

struct TableStart {
  /// Of the header, or else of the first sample. Any records before it are titles.
  size_t index = 0;
  bool is_header = false;
};

/// Some record must have `columns` cells. What the request knows of the columns helps.
TableStart find_start(Records records, size_t columns, const Request& request);

/// The categories and classes of training.
std::set<std::string> known_values(const Request& request);

/// By how many cells the texts of a column outnumber its numbers.
int64_t lead_of_text(Records records, size_t column);

/// Whether a column of this name may be taken for the label, where none is given.
bool is_named_as_label(std::string_view name);
bool is_named_as_id(const std::string& name);

}  // namespace paceline
