#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace paceline {

/// A column of texts, most of which repeat.
class Texts {
 public:
  Texts() = default;
  Texts(const Texts&) = delete;
  Texts& operator=(const Texts&) = delete;

  /// Beyond so many, they are ids or notes, and looking for repeats would only take time.
  static constexpr size_t kMostKnown = 20'000;

  /// Each once, up to that many. The empty one may be among them although no row has it.
  const std::deque<std::string>& distinct() const { return distinct_; }
  /// Each row's index into those.
  const std::vector<int32_t>& codes() const { return codes_; }
  const std::string& operator[](int64_t row) const { return distinct_[codes_[row]]; }

  /// Returns whether the text is new.
  bool add(std::string_view text) {
    const size_t known = distinct_.size();
    codes_.push_back(code_of(text));
    return distinct_.size() > known;
  }
  void remove_last() { codes_.pop_back(); }

  void append(const Texts& later) {
    std::vector<int32_t> own_codes;
    own_codes.reserve(later.distinct_.size());
    for (const std::string& text : later.distinct_) own_codes.push_back(code_of(text));
    for (const int32_t code : later.codes_) codes_.push_back(own_codes[code]);
  }

  /// The rows that have each distinct text.
  std::vector<int64_t> counts() const {
    std::vector<int64_t> counts(distinct_.size());
    for (const int32_t code : codes_) ++counts[code];
    return counts;
  }

 private:
  int32_t code_of(std::string_view text) {
    const bool has_room = indices_.size() < kMostKnown;
    if (const auto found = has_room ? indices_.find(text) : indices_.end(); found != indices_.end())
      return found->second;
    const auto code = static_cast<int32_t>(distinct_.size());
    distinct_.emplace_back(text);
    if (has_room) indices_.emplace(distinct_.back(), code);
    return code;
  }

  /// A deque, so that the keys of `indices_` stay where they are.
  std::deque<std::string> distinct_;
  std::unordered_map<std::string_view, int32_t> indices_;
  std::vector<int32_t> codes_;
};

}  // namespace paceline
