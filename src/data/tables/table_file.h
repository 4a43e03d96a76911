#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "data/content.h"
#include "data/format.h"

namespace paceline {

/// The first cell of some kind in a column.
struct Example {
  /// 0 if there is none.
  int64_t line = 0;
  std::string text;

  explicit operator bool() const { return line > 0; }
};

/// A CSV or TSV file whose delimiter and header have been found.
struct TableFile {
  std::string name;
  Content content;
  char delimiter = ',';
  /// Those that are skipped above the header or the first sample.
  int64_t title_lines = 0;
  /// Whether it has a header.
  bool named = false;
  /// Of each column. One that the header leaves unnamed is "column N", counted from 1.
  std::vector<std::string> names;
  /// The places of those, and of indexes that pandas has called "Unnamed: N".
  std::vector<size_t> unnamed;
  /// For each column, whether its first rows are mostly text.
  std::vector<bool> starts_as_text;
  /// The rows of samples, and the line that they start on.
  std::string_view body;
  int64_t first_line = 1;

  /// For messages.
  std::string place_of(int64_t line, size_t column) const;
};

/// The request's settings and form help to tell the header. Throws InputError.
TableFile open_table(const std::filesystem::path& path, const Request& request);

}  // namespace paceline
