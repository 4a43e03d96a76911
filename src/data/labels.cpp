#include "data/labels.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <tuple>
#include <unordered_map>

#include "base/error.h"
#include "base/log.h"
#include "base/parsing.h"
#include "base/unicode.h"
#include "base/wording.h"

namespace paceline {
namespace {

// Evaluation keeps a count for each pair of classes.
constexpr size_t kMaxClasses = 10'000;

constexpr const char* kRegressionHint =
    "to predict a number, use loss = \"mse\" and end the model with one unit";

/// Single letters are often told apart by their case.
std::string loosely(const std::string& name) {
  return name.size() > 1 ? folded(name) : name;
}

bool is_class_number(double label) {
  constexpr double kLargest = 1e15;
  return label == std::floor(label) && std::abs(label) <= kLargest;
}

/// `name_of(label)` is called once for each class.
template <class Label, class NameOf>
void set_classes(StoredSplit& split, std::span<const Label> labels, const NameOf& name_of) {
  std::unordered_map<Label, int32_t> indices;
  split.samples.labels.reserve(labels.size());
  for (const Label& label : labels) {
    const auto [entry, is_new] = indices.try_emplace(label, indices.size());
    if (is_new) split.classes.push_back(name_of(label));
    if (indices.size() > kMaxClasses) {
      reject("{} has more than {} different labels, which is the limit; {}", split.samples.origin,
             kMaxClasses, kRegressionHint);
    }
    split.samples.labels.push_back(entry->second);
  }
  Classes sorted = split.classes;
  sort_names(sorted);
  sorted.erase(std::unique(sorted.begin(), sorted.end()), sorted.end());
  match_classes(split, sorted);
}

std::string first_place_of(const StoredSplit& split, size_t label) {
  const std::vector<int32_t>& labels = split.samples.labels;
  return split.samples.place_of(std::ranges::find(labels, static_cast<int32_t>(label)) -
                                labels.begin());
}

}  // namespace

void sort_names(std::vector<std::string>& names) {
  std::ranges::sort(names, {}, [](const std::string& name) {
    return std::tuple(number_in<double>(name).value_or(INFINITY), std::string_view(name));
  });
}

void warn_of_lookalikes(const std::vector<std::string>& names, std::string_view place) {
  std::unordered_map<std::string, const std::string*> seen;
  for (const std::string& name : names) {
    const auto [entry, is_new] = seen.try_emplace(
        loosely(name.ends_with('.') ? name.substr(0, name.size() - 1) : name), &name);
    if (is_new) continue;
    return log::data.warn(fmt::format("{} has both \"{}\" and \"{}\", which count as different",
                                      place, excerpt(*entry->second), excerpt(name)));
  }
}

bool look_like_measurements(std::span<const double> labels) {
  constexpr size_t kFewClasses = 20;
  constexpr size_t kFewCodes = 30;
  constexpr int64_t kSmallestClass = 5;
  if (!std::ranges::all_of(labels, is_class_number)) return true;
  std::map<double, int64_t> counts;
  for (const double label : labels) {
    ++counts[label];
    if (counts.size() > kMaxClasses) return true;
  }
  if (counts.size() <= kFewClasses) return counts.size() > 2 && 2 * counts.size() > labels.size();
  // Counts and ages thin out at their ends, and many classes are numbered from the start.
  const size_t rare = std::ranges::count_if(
      counts, [](const auto& entry) { return entry.second < kSmallestClass; });
  const double first = counts.begin()->first;
  const bool numbered = (first == 0 || first == 1) &&
                        counts.rbegin()->first < 1.2 * static_cast<double>(counts.size());
  return 10 * rare > counts.size() || (counts.size() > kFewCodes && !numbered);
}

void set_numeric_labels(StoredSplit& split, std::span<const double> numbers, Labels wanted,
                        const std::string& origin) {
  const bool targets =
      wanted == Labels::kTargets || (wanted == Labels::kEither && look_like_measurements(numbers));
  for (size_t row = 0; row < numbers.size(); ++row) {
    const double number = numbers[row];
    const bool finite = std::abs(number) <= std::numeric_limits<float>::max();
    if (!finite)
      reject("{}: label {} (from 0) is {}, which is not a finite 32-bit float", origin, row,
             number);
    if (!targets && !is_class_number(number)) {
      reject("{}: label {} (from 0) is {}, which is not a class number; {}", origin, row, number,
             kRegressionHint);
    }
  }
  if (targets) return split.samples.targets.assign(numbers.begin(), numbers.end());
  set_classes(split, numbers,
              [](double number) { return std::to_string(static_cast<int64_t>(number)); });
}

void set_named_labels(StoredSplit& split, std::span<const std::string> names) {
  set_classes(split, names, [&](const std::string& name) {
    if (!is_utf8(name)) {
      reject("{} has the label \"{}\", which is not UTF-8", split.samples.origin, excerpt(name));
    }
    return composed(name);
  });
}

void set_coded_labels(StoredSplit& split, std::span<const int32_t> codes,
                      const std::vector<std::string>& names) {
  set_classes(split, codes, [&](int32_t code) { return names[code]; });
}

void make_targets_of_classes(StoredSplit& split) {
  std::vector<double> values;
  for (const std::string& name : split.classes) {
    const std::optional<double> value = number_in<double>(name);
    if (!value) {
      reject("{} has label \"{}\", but a model with the loss mse and one output predicts a number",
             first_place_of(split, values.size()), excerpt(name));
    }
    values.push_back(*value);
  }
  std::vector<double> targets;
  targets.reserve(split.samples.size);
  for (const int32_t label : std::exchange(split.samples.labels, {}))
    targets.push_back(values[label]);
  split.classes.clear();
  set_numeric_labels(split, targets, Labels::kTargets, split.samples.origin);
}

void match_classes(StoredSplit& split, const Classes& classes) {
  std::map<std::string, int32_t> indices;
  for (int32_t index = 0; index < std::ssize(classes); ++index) indices[classes[index]] = index;
  // Spreadsheets turn "True" into "TRUE".
  for (int32_t index = 0; index < std::ssize(classes); ++index)
    indices.try_emplace(loosely(classes[index]), index);
  std::vector<int32_t> renumbered;
  for (const std::string& name : split.classes) {
    const auto found = indices.find(indices.contains(name) ? name : loosely(name));
    if (found == indices.end()) {
      reject("{} has label \"{}\", which is not among the classes of training ({}){}",
             first_place_of(split, renumbered.size()), excerpt(name), excerpt(joined(classes)),
             split.samples.origin.ends_with("batch.bin")
                 ? "; CIFAR-10's classes are named by a batches.meta.txt beside the batch, and "
                   "else numbered"
                 : "");
    }
    renumbered.push_back(found->second);
  }
  for (int32_t& label : split.samples.labels) label = renumbered[label];
  split.classes = classes;
}

}  // namespace paceline
