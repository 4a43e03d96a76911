#include "import/source.h"

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "base/unicode.h"
#include "base/wording.h"
#include "data/format.h"

namespace paceline::importing {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxSourceBytes = 2'000'000;

/// A comment would run on past a lone carriage return.
std::string with_plain_line_ends(std::string_view text) {
  std::string plain;
  char previous = 0;
  for (const char letter : text) {
    if (letter != '\n' || previous != '\r') plain += letter == '\r' ? '\n' : letter;
    previous = letter;
  }
  return plain;
}

}  // namespace

Source read_source(const fs::path& path) {
  std::string stamp;
  const std::string text = read_file(path.c_str(), kMaxSourceBytes + 1, stamp);
  if (text.contains('\0'))
    reject("{} is binary or UTF-16; import takes text in UTF-8", path.string());
  if (text.size() > kMaxSourceBytes)
    reject("{} is larger than import takes ({})", path.string(), format_bytes(kMaxSourceBytes));
  return {path, with_plain_line_ends(without_byte_order_mark(text))};
}

Source read_named_source(const Entry& name, const Source& source) {
  std::string written = name.text;
  std::ranges::replace(written, '\\', '/');
  const fs::path folder = source.path.parent_path();
  const fs::path from_here = written;
  const fs::path from_source = folder / written;
  if (is_file(from_here) && is_file(from_source) && !fs::equivalent(from_here, from_source)) {
    reject("{}: {} may mean {} or {}; write the whole path", name.origin, name.describe(),
           fs::absolute(from_here).string(), fs::absolute(from_source).string());
  }
  // The last is for files that were copied together from another machine.
  for (const fs::path& path : {from_source, from_here, folder / from_here.filename()}) {
    if (is_file(path)) return read_source(path);
  }
  reject("{}: {} is a file neither in the working directory nor beside {}", name.origin,
         name.describe(), source.path.string());
}

}  // namespace paceline::importing
