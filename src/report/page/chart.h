#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/page/markup.h"

namespace paceline::page {

struct Point {
  double x = 0;
  double y = 0;
};

struct Series {
  enum class Style { kLine, kDots, kGuide };

  std::string name;
  /// Of the page's colours, from 1.
  int colour = 1;
  /// A line's are in the order of x.
  std::vector<Point> points;
  Style style = Style::kLine;
};

struct Chart {
  std::string x_title;
  std::vector<Series> series;
  /// Allows a logarithmic y axis, which is used if the values span a wide range.
  bool may_be_logarithmic = false;
  /// Follows each number of the y axis.
  std::string_view y_unit;
  /// An x that gets a line, and its name in the legend.
  std::optional<double> marker;
  std::string marker_name;
};

/// SVG with its legend. Nothing if there are no points.
Html draw(const Chart& chart);

}  // namespace paceline::page
