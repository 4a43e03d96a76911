#include "report/confusion.h"

#include <algorithm>
#include <numeric>

#include "base/text.h"

namespace paceline {
namespace {

std::string confusion_matrix(const Confusion& confusion, const std::vector<std::string>& classes) {
  constexpr size_t kLongestHeading = 5;
  // Long names would make the columns too wide, so numbers stand in and each row ends in its name.
  const bool numbered = std::any_of(classes.begin(), classes.end(), [](const std::string& name) {
    return name.size() > kLongestHeading;
  });
  std::vector<Row> rows(classes.size() + 1, Row{""});
  for (size_t label = 0; label < classes.size(); ++label) {
    const std::vector<int64_t>& counts = confusion[label];
    const std::string name = printable(classes[label]);
    const auto total = static_cast<double>(sum_of(counts));
    Row& row = rows[label + 1];
    row[0] = numbered ? std::to_string(label) : name;
    rows[0].push_back(row[0]);
    for (const int64_t count : counts) row.push_back(std::to_string(count));
    row.push_back(total > 0 ? percent(static_cast<double>(counts[label]) / total, 1) : "-");
    if (numbered) row.push_back(name);
  }
  rows[0].emplace_back("recall");
  return "Confusion matrix (rows: true class, columns: predicted)\n" +
         table(rows, std::string(classes.size() + 2, '>') + "<");
}

std::string worst_confusions(const Confusion& confusion, const std::vector<std::string>& classes) {
  constexpr size_t kMostShown = 10;
  const std::vector<ConfusedPair> mistakes = commonest_confusions(confusion, kMostShown);
  if (mistakes.empty()) return "Confusion matrix: no class was taken for another\n";
  std::vector<Row> rows{{"samples", "true class", "predicted"}};
  for (const ConfusedPair& mistake : mistakes) {
    rows.push_back({grouped(mistake.count), printable(classes[mistake.truth]),
                    printable(classes[mistake.guess])});
  }
  return "Worst confusions\n" + table(rows, "><<");
}

}  // namespace

int64_t sum_of(const std::vector<int64_t>& counts) {
  return std::accumulate(counts.begin(), counts.end(), int64_t{0});
}

std::vector<ConfusedPair> commonest_confusions(const Confusion& confusion, size_t most) {
  std::vector<ConfusedPair> pairs;
  for (size_t truth = 0; truth < confusion.size(); ++truth) {
    for (size_t guess = 0; guess < confusion.size(); ++guess) {
      const int64_t count = confusion[truth][guess];
      if (truth != guess && count > 0) pairs.push_back({count, truth, guess});
    }
  }
  std::ranges::stable_sort(pairs, std::greater(), &ConfusedPair::count);
  pairs.resize(std::min(pairs.size(), most));
  return pairs;
}

std::string confusion_text(const Confusion& confusion, const std::vector<std::string>& classes) {
  constexpr size_t kMostColumns = 16;
  return classes.size() <= kMostColumns ? confusion_matrix(confusion, classes)
                                        : worst_confusions(confusion, classes);
}

}  // namespace paceline
