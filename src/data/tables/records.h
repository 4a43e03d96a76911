#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace paceline {

/// Splits CSV into cells, as RFC 4180 has them but with any delimiter and any kind of line end. A
/// quote is plain text unless it starts its cell.
class RecordReader {
 public:
  /// `text` starts on `line` of `file`.
  RecordReader(std::string_view text, char delimiter, int64_t line, const std::string& file)
      : next_(text.data()),
        end_(text.data() + text.size()),
        delimiter_(delimiter),
        line_(line),
        file_(file) {}

  bool at_end() const { return next_ == end_; }
  /// What has not been read, and the line that it starts on.
  std::string_view rest() const { return {next_, end_}; }
  int64_t line() const { return line_; }

  /// Without its quotes and the spaces around it. Throws InputError if a quote is out of place.
  std::string_view take_cell() {
    const char* start = next_;
    const char* stop = start;
    while (stop != end_ && !ends_cell(*stop)) ++stop;
    next_ = stop;
    // Most cells have nothing to trim or unquote.
    const auto is_plain = [](char letter) { return letter > '"'; };
    return start == stop || (is_plain(*start) && is_plain(stop[-1])) ? std::string_view(start, stop)
                                                                     : cleaned({start, stop});
  }

  /// For a caller that has read the start of rest() itself: passes over so many bytes, if they are
  /// the whole cell.
  bool take_if_cell(size_t length) {
    if (next_ + length != end_ && !ends_cell(next_[length])) return false;
    next_ += length;
    return true;
  }

  /// After each cell: whether its record has another.
  bool continues() {
    // NOLINTNEXTLINE(bugprone-inc-dec-in-conditions)
    if (next_ != end_ && *next_++ == delimiter_) return true;
    if (next_[-1] == '\r' && next_ != end_ && *next_ == '\n') ++next_;
    ++line_;
    return false;
  }

 private:
  bool ends_cell(char letter) const {
    return letter == delimiter_ || letter == '\n' || letter == '\r';
  }

  std::string_view cleaned(std::string_view cell);
  std::string_view unquoted(const char* quote);

  const char* next_;
  const char* end_;
  char delimiter_;
  int64_t line_;
  const std::string& file_;
  /// Holds a cell in which quotes were doubled.
  std::string undoubled_;
};

/// Line feeds, and carriage returns that no line feed follows.
int64_t count_line_ends(std::string_view text);

}  // namespace paceline
