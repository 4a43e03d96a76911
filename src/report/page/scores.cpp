#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "report/confusion.h"
#include "report/page/chart.h"
#include "report/page/sections.h"

namespace paceline::page {
namespace {

constexpr size_t kMostListed = 100;

double share(int64_t part, int64_t whole) {
  return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
}

Html matrix_row(const Confusion& confusion, const Classes& classes, size_t truth) {
  Html row = markup(R"(<tr><th title="{0}">{0})", classes[truth]);
  const int64_t total = sum_of(confusion[truth]);
  for (size_t guess = 0; guess < classes.size(); ++guess) {
    const int64_t count = confusion[truth][guess];
    if (count == 0) {
      row += markup("<td class=none>0");
      continue;
    }
    // The root makes rare mistakes visible.
    const double strength = std::sqrt(share(count, total));
    row += markup(R"(<td class="{} {}" style="--share:{:.2f}" title="{} taken for {}: {}">{})",
                  guess == truth ? "right" : "wrong", strength > 0.7 ? "strong" : "", strength,
                  classes[truth], classes[guess], percent(share(count, total), 1), count);
  }
  return row;
}

Html matrix(const Confusion& confusion, const Classes& classes) {
  constexpr size_t kLongestLevel = 4;
  const bool upright = std::ranges::any_of(
      classes, [](const std::string& name) { return name.size() > kLongestLevel; });
  Html rows = markup(R"(<tr class="{}"><td>)", upright ? "upright" : "");
  for (const std::string& name : classes)
    rows += markup(R"(<th scope=col title="{0}"><span>{0}</span>)", name);
  for (size_t truth = 0; truth < classes.size(); ++truth)
    rows += matrix_row(confusion, classes, truth);
  return markup("<div class=scroll><table class=matrix>{}</table></div>", rows);
}

Html confusion_card(const Examined& examined, const Classes& classes) {
  const Confusion& confusion = examined.scores.confusion;
  if (classes.size() <= kMostMatrixClasses) {
    return card("Confusion matrix",
                fmt::format("On {} samples. Rows are true classes, and columns predicted ones.",
                            examined.split),
                matrix(confusion, classes));
  }
  std::vector<std::vector<Html>> rows;
  for (const auto& [count, truth, guess] : commonest_confusions(confusion, kMostListed)) {
    rows.push_back({text(classes[truth]), text(classes[guess]), text(grouped(count))});
  }
  return card("Commonest confusions",
              fmt::format("On {} samples. A matrix of {} classes would be too large.",
                          examined.split, classes.size()),
              table({"True class", "Predicted", ">Samples"}, rows));
}

struct ClassFigures {
  size_t label = 0;
  int64_t right = 0;
  int64_t samples = 0;
  int64_t predicted = 0;

  double f1() const { return share(2 * right, samples + predicted); }
};

Html classes_card(const Examined& examined, const Classes& classes) {
  const Confusion& confusion = examined.scores.confusion;
  std::vector<ClassFigures> figures;
  figures.reserve(classes.size());
  for (size_t label = 0; label < classes.size(); ++label)
    figures.push_back({label, confusion[label][label], sum_of(confusion[label])});
  for (const std::vector<int64_t>& row : confusion) {
    for (size_t guess = 0; guess < classes.size(); ++guess) figures[guess].predicted += row[guess];
  }
  const bool all_listed = figures.size() <= kMostListed;
  if (!all_listed) {
    std::ranges::stable_sort(
        figures, {}, [](const ClassFigures& one) { return std::pair(one.samples == 0, one.f1()); });
    figures.resize(kMostListed);
  }
  const auto percent_of = [](int64_t part, int64_t whole) {
    return whole > 0 ? percent(share(part, whole), 1) : "–";
  };
  std::vector<std::vector<Html>> rows;
  rows.reserve(figures.size());
  for (const ClassFigures& one : figures) {
    rows.push_back({text(classes[one.label]), text(grouped(one.samples)),
                    text(percent_of(one.right, one.predicted)),
                    text(percent_of(one.right, one.samples)),
                    bar(one.f1(), percent_of(2 * one.right, one.samples + one.predicted))});
  }
  return card(all_listed ? "Classes" : fmt::format("The {} weakest classes", kMostListed),
              "Precision: how often the model is right when it names a class. Recall: how much of "
              "a class it finds.",
              table({"Class", ">Samples", ">Precision", ">Recall", ">F1"}, rows));
}

Html values_card(const Examined& examined) {
  Series dots{.name = "predicted", .style = Series::Style::kDots};
  for (const Outcome& outcome : examined.findings.spread)
    dots.points.push_back({examined.data->targets[outcome.row], outcome.value});
  const auto [least, most] = std::ranges::minmax(dots.points, {}, &Point::x);
  const Series exact{"no error", 0, {{least.x, least.x}, {most.x, most.x}}, Series::Style::kGuide};
  return card("Predicted and true values",
              fmt::format("Of {} {} samples.", dots.points.size(), examined.split),
              draw({.x_title = "true value", .series = {dots, exact}}));
}

}  // namespace

Html score_cards(const Examined& examined, const Classes& classes) {
  if (examined.scores.errors) return values_card(examined);
  return confusion_card(examined, classes) += classes_card(examined, classes);
}

}  // namespace paceline::page
