#pragma once

#include <filesystem>
#include <string>

#include "import/entry.h"

namespace paceline::importing {

/// A file to import.
struct Source {
  std::filesystem::path path;
  /// Without a byte-order mark, and with "\n" between its lines.
  std::string text;

  /// Of a line that is counted from 1.
  std::string origin(int line) const { return path.string() + ":" + std::to_string(line); }
};

Source read_source(const std::filesystem::path& path);

/// The file that an entry of `source` names.
Source read_named_source(const Entry& name, const Source& source);

}  // namespace paceline::importing
