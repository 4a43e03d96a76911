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

  /// Each once. The empty one may be among them although no row has it.
  const std::deque<std::string>& distinct() const { return distinct_; }
  /// Each row's index into those.
  const std::vector<int32_t>& codes() const { return codes_; }
  const std::string& operator[](int64_t row) const { return distinct_[codes_[row]]; }

  /// Returns whether the text is new.
  bool add(std::string_view text) {
    const size_t known = indices_.size();
    codes_.push_back(code_of(text));
    return indices_.size() > known;
  }
  void remove_last() { codes_.pop_back(); }

  void append(const Texts& later) {
    std::vector<int32_t> own_codes;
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
    if (const auto found = indices_.find(text); found != indices_.end()) return found->second;
    return indices_.emplace(distinct_.emplace_back(text), indices_.size()).first->second;
  }

  /// A deque, so that the keys of `indices_` stay where they are.
  std::deque<std::string> distinct_;
  std::unordered_map<std::string_view, int32_t> indices_;
  std::vector<int32_t> codes_;
};

}  // namespace paceline
