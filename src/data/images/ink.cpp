#include "data/images/ink.h"

#include <algorithm>
#include <cmath>

#include "base/log.h"
#include "base/team.h"
#include "data/images/median.h"
#include "data/rows.h"

namespace paceline {
namespace {

constexpr size_t kMostMeasured = 100;
constexpr int kMiddleGrey = 128;

/// The median of the border.
int background_of(const Picture& grey) {
  const auto [channels, height, width, flat] = grey.shape;
  std::vector<uint8_t> border;
  for (int row = 0; row < height; ++row)
    border.insert(border.end(), {*grey.at(row, 0), *grey.at(row, width - 1)});
  for (int column = 0; column < width; ++column) {
    border.insert(border.end(), {*grey.at(0, column), *grey.at(height - 1, column)});
  }
  return median_of(border);
}

/// Where a picture differs from its background. Its ranges are empty if it is blank.
struct Mark {
  explicit Mark(const Picture& grey) : background(background_of(grey)) {
    const auto [darkest, lightest] = std::ranges::minmax(grey.values);
    contrast = std::max(background - darkest, lightest - background);
    double weight = 0;
    for (int row = 0; row < grey.shape.height; ++row) {
      for (int column = 0; column < grey.shape.width; ++column) {
        const int strength = std::abs(*grey.at(row, column) - background);
        // The rest is the grain of paper, or the blur of an edge.
        if (3 * strength <= contrast) continue;
        rows = {weight > 0 ? rows.begin : row, row + 1};
        columns = {weight > 0 ? std::min<int64_t>(columns.begin, column) : column,
                   std::max<int64_t>(columns.end, column + 1)};
        weight += strength;
        centre_row += strength * (row + 0.5);
        centre_column += strength * (column + 0.5);
      }
    }
    centre_row /= std::max(weight, 1.0);
    centre_column /= std::max(weight, 1.0);
  }

  /// As in Ink, in an image of that size.
  double extent_in(int height, int width) const {
    return std::max(static_cast<double>(rows.size()) / height,
                    static_cast<double>(columns.size()) / width);
  }

  int background;
  int contrast = 0;
  Range rows;
  Range columns;
  double centre_row = 0;
  double centre_column = 0;
};

Picture grey_sample(const Dataset& data, int64_t row) {
  return with_channels(picture_of(data, row), 1);
}

bool can_have_ink(const Dataset& data) {
  constexpr int kLeastSide = 12;
  return data.element == Element::kByte &&
         std::min(data.shape.height, data.shape.width) >= kLeastSide;
}

/// The marked part, at the full contrast that `background` leaves room for.
Picture cut_out(const Picture& picture, const Mark& mark, int background) {
  Picture part = Picture::blank({picture.shape.channels, static_cast<int>(mark.rows.size()),
                                 static_cast<int>(mark.columns.size())});
  paste(picture, static_cast<int>(-mark.rows.begin), static_cast<int>(-mark.columns.begin), part);
  const int room = std::max(background, 255 - background);
  for (uint8_t& value : part.values) {
    value = std::clamp(background + (value - mark.background) * room / mark.contrast, 0, 255);
  }
  return part;
}

}  // namespace

std::optional<Ink> measure_ink(const Dataset& data, std::span<const uint32_t> rows) {
  constexpr int kAlike = 16;
  constexpr int kLeastFromMiddle = 80;
  if (!can_have_ink(data)) return std::nullopt;
  std::vector<int> backgrounds;
  std::vector<double> extents;
  for (const size_t place : evenly_spaced(rows.size(), kMostMeasured)) {
    const Mark mark(grey_sample(data, rows[place]));
    backgrounds.push_back(mark.background);
    extents.push_back(mark.extent_in(data.shape.height, data.shape.width));
  }
  const Ink ink{median_of(backgrounds), static_cast<float>(median_of(extents))};
  const size_t alike = std::ranges::count_if(
      backgrounds, [&](int own) { return std::abs(own - ink.background) <= kAlike; });
  const bool plain = 10 * alike >= 9 * backgrounds.size() &&
                     std::abs(ink.background - kMiddleGrey) >= kLeastFromMiddle;
  return plain && ink.extent > 0 ? std::optional(ink) : std::nullopt;
}

void warn_of_other_background(const Dataset& data, const Ink& ink) {
  if (!can_have_ink(data)) return;
  const std::vector<size_t> measured = evenly_spaced(data.size, kMostMeasured);
  const bool dark = ink.background < kMiddleGrey;
  std::vector<int64_t> others;
  for (const size_t place : measured) {
    const auto row = static_cast<int64_t>(place);
    if ((background_of(grey_sample(data, row)) < kMiddleGrey) != dark) others.push_back(row);
  }
  // A few in a large set only have a shape that fills them.
  if (20 * others.size() <= measured.size()) return;
  log::data.warn(fmt::format(
      "the model learned from images on a {} background, but that of {}{} is {}{}",
      dark ? "dark" : "light", data.place_of(others.front()),
      others.size() > 1 ? " and others" : "", dark ? "light" : "dark",
      data.files.empty() ? ""
                         : "; see --invert, --centre and --preview in `paceline predict --help`"));
}

Picture centred(const Picture& picture, const Ink& ink, int height, int width) {
  Picture result = Picture::blank({picture.shape.channels, height, width}, ink.background);
  const Mark mark(with_channels(picture, 1));
  if (mark.rows.size() == 0) return result;
  const double scale = ink.extent / mark.extent_in(height, width);
  const auto scaled = [&](Range range) {
    return std::max(1, static_cast<int>(std::lround(scale * static_cast<double>(range.size()))));
  };
  const auto start = [&](int size, double centre, Range range) {
    const long wanted =
        std::lround(size / 2.0 - scale * (centre - static_cast<double>(range.begin)));
    return std::clamp(static_cast<int>(wanted), 0, std::max(0, size - scaled(range)));
  };
  paste(resized(cut_out(picture, mark, ink.background), scaled(mark.rows), scaled(mark.columns)),
        start(height, mark.centre_row, mark.rows), start(width, mark.centre_column, mark.columns),
        result);
  return result;
}

}  // namespace paceline
