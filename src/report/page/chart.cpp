#include "report/page/chart.h"

#include <algorithm>
#include <cmath>

#include "base/team.h"

namespace paceline::page {
namespace {

constexpr double kWidth = 440;
constexpr double kHeight = 270;
constexpr double kLeft = 56;
constexpr double kRight = kWidth - 16;
constexpr double kTop = 10;
constexpr double kBottom = kHeight - 42;

/// Maps values onto a stretch of the picture.
class Axis {
 public:
  Axis(const std::vector<double>& values, double start, double end, bool may_be_logarithmic)
      : start_(start), end_(end) {
    constexpr double kWideRange = 20;
    const auto [least, most] = std::ranges::minmax(values);
    logarithmic_ = may_be_logarithmic && least > 0 && most > kWideRange * least;
    least_ = scaled(least);
    most_ = scaled(most);
    // Values that only rounding tells apart are drawn as one.
    const double size = std::max(std::abs(least_), std::abs(most_));
    const double margin = most_ - least_ > 1e-9 * size ? 0.03 * (most_ - least_)
                          : size > 1e-30               ? size / 100
                                                       : 1;
    least_ -= margin;
    most_ += margin;
  }

  double place_of(double value) const {
    return start_ + (end_ - start_) * (scaled(value) - least_) / (most_ - least_);
  }

  /// Round values, about five of them.
  std::vector<double> ticks() const {
    const double rough = (most_ - least_) / 6;
    const double power = std::pow(10, std::floor(std::log10(rough)));
    const double step = logarithmic_ ? std::ceil(rough)
                                     : power * (rough > 5 * power   ? 10
                                                : rough > 2 * power ? 5
                                                                    : 2);
    std::vector<double> ticks;
    for (auto count = std::llround(std::floor(least_ / step));
         static_cast<double>(count) * step <= most_; ++count) {
      const double tick = static_cast<double>(count) * step;
      ticks.push_back(logarithmic_ ? std::pow(10, tick) : tick);
      if (logarithmic_ && most_ - least_ < 3.5) ticks.push_back(3 * ticks.back());
    }
    std::erase_if(ticks,
                  [&](double tick) { return scaled(tick) < least_ || scaled(tick) > most_; });
    return ticks;
  }

 private:
  double scaled(double value) const { return logarithmic_ ? std::log10(value) : value; }

  double start_;
  double end_;
  bool logarithmic_ = false;
  double least_ = 0;
  double most_ = 0;
};

std::string tick_text(double value) {
  for (const auto& [size, suffix] : {std::pair(1e9, "G"), {1e6, "M"}, {1e3, "k"}}) {
    const double shown = std::abs(value) / size;
    if (shown >= (size > 1e3 ? 1 : 10) && shown < 1000)
      return fmt::format("{:.7g}{}", value / size, suffix);
  }
  return fmt::format("{:.7g}", value);
}

/// Means of neighbours, where there are more points than the picture could show.
std::vector<Point> thinned(const std::vector<Point>& points) {
  constexpr int64_t kMostPoints = 400;
  if (std::ssize(points) <= kMostPoints) return points;
  std::vector<Point> means(kMostPoints);
  for (int64_t index = 0; index < kMostPoints; ++index) {
    const Range run = share_of(std::ssize(points), index, kMostPoints);
    for (int64_t i = run.begin; i < run.end; ++i) {
      means[index].x += points[i].x / static_cast<double>(run.size());
      means[index].y += points[i].y / static_cast<double>(run.size());
    }
  }
  return means;
}

Html draw_axes(const Chart& chart, const Axis& across, const Axis& up) {
  Html drawn;
  for (const double tick : up.ticks()) {
    drawn += markup(
        R"(<path class=rule d="M{0} {1:.1f}H{2}"/><text class=y x={3} y={1:.1f}>{4}{5}</text>)",
        kLeft, up.place_of(tick), kRight, kLeft - 7, tick_text(tick), chart.y_unit);
  }
  for (const double tick : across.ticks()) {
    drawn += markup("<text x={:.1f} y={}>{}</text>", across.place_of(tick), kBottom + 17,
                    tick_text(tick));
  }
  drawn += markup(R"(<path class=axis d="M{} {}H{}"/><text x={} y={}>{}</text>)", kLeft, kBottom,
                  kRight, (kLeft + kRight) / 2, kHeight - 6, chart.x_title);
  if (chart.marker)
    drawn += markup(R"(<path class=guide d="M{:.1f} {}V{}"/>)", across.place_of(*chart.marker),
                    kTop, kBottom);
  return drawn;
}

Html draw_series(const Series& series, const Axis& across, const Axis& up) {
  constexpr size_t kMostMarked = 30;
  const bool is_line = series.style != Series::Style::kDots;
  const bool is_guide = series.style == Series::Style::kGuide;
  const bool has_dots = !is_line || (!is_guide && series.points.size() <= kMostMarked);
  Html corners;
  Html dots;
  for (const auto [x, y] : is_line ? thinned(series.points) : series.points) {
    if (is_line) corners += markup("{:.1f},{:.1f} ", across.place_of(x), up.place_of(y));
    if (!has_dots) continue;
    dots += markup("<circle cx={:.1f} cy={:.1f} r=3><title>{:.5g}, {:.5g}</title></circle>",
                   across.place_of(x), up.place_of(y), x, y);
  }
  return markup(R"(<g class="c{} {}"><polyline points="{}"/>{}</g>)", series.colour,
                is_guide  ? "guide"
                : is_line ? "line"
                          : "dots",
                corners, dots);
}

}  // namespace

Html draw(const Chart& chart) {
  std::vector<double> xs;
  std::vector<double> ys;
  Html legend;
  for (const Series& series : chart.series) {
    for (const auto [x, y] : series.points) {
      xs.push_back(x);
      ys.push_back(y);
    }
    if (series.points.empty() || series.name.empty()) continue;
    legend += markup(R"(<span class="c{} {}">{}</span>)", series.colour,
                     series.style == Series::Style::kGuide ? "dashed" : "", series.name);
  }
  if (xs.empty()) return {};
  if (chart.marker) {
    xs.push_back(*chart.marker);
    legend += markup("<span class=dashed>{}</span>", chart.marker_name);
  }
  const Axis across(xs, kLeft, kRight, /*may_be_logarithmic=*/false);
  const Axis up(ys, kBottom, kTop, chart.may_be_logarithmic);
  Html drawn = draw_axes(chart, across, up);
  for (const Series& series : chart.series) drawn += draw_series(series, across, up);
  return markup(R"(<svg viewBox="0 0 {} {}" role=img>{}</svg><p class=legend>{}</p>)", kWidth,
                kHeight, drawn, legend);
}

}  // namespace paceline::page
