#include "data/arrays/npy.h"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "base/error.h"
#include "base/wording.h"
#include "data/gzip.h"

namespace paceline {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

/// The Python dictionary in a header, whose keys may come in any order.
class Dictionary {
 public:
  Dictionary(std::string_view text, const std::string& name) : text_(text), name_(name) {}

  /// The rest of the text, from where the value of `key` starts.
  std::string_view value_of(std::string_view key) const {
    const size_t colon = text_.find(':', text_.find(key));
    const size_t start = text_.find_first_not_of(": ", colon);
    if (start == std::string_view::npos) reject_header();
    return text_.substr(start);
  }

  /// What lies between the first character of that value and `closer`.
  std::string_view enclosed(std::string_view key, char closer) const {
    const std::string_view value = value_of(key).substr(1);
    if (!value.contains(closer)) reject_header();
    return value.substr(0, value.find(closer));
  }

  [[noreturn]] void reject_header() const {
    reject("{} has a damaged header: {}", name_, excerpt(text_));
  }

 private:
  std::string_view text_;
  const std::string& name_;
};

NumberType type_in(const Dictionary& header, const std::string& name) {
  const char opener = header.value_of("descr").front();
  if (opener == '[')
    reject("{} is a structured array; save its fields as one plain array, or as CSV", name);
  const std::string_view code = header.enclosed("descr", opener);
  if (code.size() < 2) header.reject_header();
  if (code[1] == 'O') {
    reject(
        "{} holds Python objects, which are pickled and cannot be read; save it with astype(float) "
        "or astype(str)",
        name);
  }
  uint16_t size = 0;
  const bool has_size = std::from_chars(code.begin() + 2, code.end(), size).ptr == code.end();
  const NumberType type{code[1], code[1] == 'U' ? 4 * size : size, code[0] == '>'};
  if (!has_size || (gather_for(type) == nullptr && type.kind != 'U' && type.kind != 'S')) {
    reject("{} has the type {}, but only real numbers, booleans and text can be read", name,
           excerpt(code));
  }
  return type;
}

std::vector<int64_t> sizes_in(const Dictionary& header) {
  std::vector<int64_t> sizes;
  // Python 2 wrote an L after each.
  constexpr std::string_view kBetween = " ,L";
  std::string_view rest = header.enclosed("shape", ')');
  while (rest.find_first_not_of(kBetween) != std::string_view::npos) {
    rest.remove_prefix(rest.find_first_not_of(kBetween));
    // A size that overflows is left at this, and is then refused with the limit.
    int64_t size = INT64_MAX;
    const char* end = std::from_chars(rest.begin(), rest.end(), size).ptr;
    if (end == rest.begin() || rest.front() == '-') header.reject_header();
    sizes.push_back(size);
    rest.remove_prefix(end - rest.begin());
  }
  return sizes;
}

bool is_in_fortran_order(const Dictionary& header) {
  const std::string_view value = header.value_of("fortran_order");
  if (!value.starts_with("True") && !value.starts_with("False")) header.reject_header();
  return value.starts_with("True");
}

}  // namespace

NpyHeader read_npy_header(std::string_view start, Array& array) {
  if (start.empty()) reject("{} is empty", array.name);
  if (!start.starts_with(kMagic)) reject("{} is not a NumPy array file", array.name);
  constexpr size_t kLengthStart = kMagic.size() + 2;
  const size_t length_bytes = start.substr(kMagic.size()).starts_with('\1') ? 2 : 4;
  const size_t text_start = kLengthStart + length_bytes;
  uint32_t length = 0;
  if (start.size() >= text_start) std::memcpy(&length, &start[kLengthStart], length_bytes);
  if (text_start + length > kMaxNpyHeaderBytes) {
    reject("{} has a header of {} bytes; the limit is {}", array.name, length, kMaxNpyHeaderBytes);
  }
  if (start.size() < text_start + length)
    reject("{} is truncated: it ends inside its header", array.name);
  const Dictionary header(start.substr(text_start, length), array.name);
  array.type = type_in(header, array.name);
  return {text_start + length, set_sizes(array, sizes_in(header), is_in_fortran_order(header))};
}

Array open_npy(const std::filesystem::path& path) {
  Array array{.name = path.string(), .file = path, .content = read_maybe_gzipped(path)};
  const NpyHeader header = read_npy_header(array.content.text(), array);
  array.content.bytes = array.content.bytes.subspan(header.header_bytes);
  require_length(array, header.value_bytes);
  return array;
}

}  // namespace paceline
