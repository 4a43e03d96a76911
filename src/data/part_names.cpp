#include "data/part_names.h"

#include <algorithm>
#include <cctype>
#include <utility>
#include <vector>

#include "base/unicode.h"

namespace paceline {
namespace {

constexpr std::pair<std::string_view, Part> kPartWords[] = {
    {"train", Part::kTrain},      {"training", Part::kTrain},        {"val", Part::kValidation},
    {"valid", Part::kValidation}, {"validation", Part::kValidation}, {"dev", Part::kValidation},
    {"test", Part::kTest},        {"testing", Part::kTest},          {"t10k", Part::kTest}};

constexpr std::string_view kSampleWords[] = {"x",    "data",     "images", "image",
                                             "imgs", "features", "inputs", "samples"};
constexpr std::string_view kLabelWords[] = {"y", "labels", "label", "targets", "target"};

std::vector<std::string> words_of(std::string_view name) {
  std::vector<std::string> words(1);
  unsigned char before = 0;
  for (const unsigned char letter : name) {
    const bool divides = letter < 0x80 && std::isalnum(letter) == 0;
    if (divides || (std::isupper(letter) != 0 && std::islower(before) != 0)) words.emplace_back();
    if (!divides) words.back() += static_cast<char>(letter);
    before = letter;
  }
  // A number at the end, as in "test1" or "train2017", is a word of its own.
  std::vector<std::string> parted;
  for (const std::string& word : words) {
    const size_t number = word.find_last_not_of("0123456789") + 1;
    parted.insert(parted.end(), {lower_case(word.substr(0, number)), word.substr(number)});
  }
  std::erase(parted, "");
  return parted;
}

std::optional<Holds> holds_of(std::string_view word) {
  if (std::ranges::contains(kSampleWords, word)) return Holds::kSamples;
  if (std::ranges::contains(kLabelWords, word)) return Holds::kLabels;
  return std::nullopt;
}

/// Takes a part's word off `word`, which may join it to another, as in "xtrain".
std::optional<Part> take_part(std::string_view& word) {
  for (const auto& [text, part] : kPartWords) {
    if (!word.starts_with(text) && !word.ends_with(text)) continue;
    const std::string_view other = word.starts_with(text)
                                       ? word.substr(text.size())
                                       : word.substr(0, word.size() - text.size());
    if (!other.empty() && other != "set" && !holds_of(other)) continue;
    word = other;
    return part;
  }
  return std::nullopt;
}

}  // namespace

PartName parse_part_name(std::string_view name) {
  PartName parsed;
  for (const std::string& whole : words_of(name)) {
    std::string_view word = whole;
    if (!parsed.part) parsed.part = take_part(word);
    if (const std::optional<Holds> holds = holds_of(word)) {
      // "data_labels" are labels.
      parsed.holds = std::max(parsed.holds, holds);
    } else if (word != "set") {
      parsed.rest += word;
    }
  }
  return parsed;
}

}  // namespace paceline
