#include "data/images/picture.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "base/error.h"

namespace paceline {
namespace {

constexpr int64_t kMaxPixels = 250'000'000;

bool transposes(int orientation) {
  return orientation >= 5 && orientation <= 8;
}

/// The pixels along one axis that make one resized pixel.
struct Taps {
  int first = 0;
  std::vector<float> weights;
};

/// A triangle, which in shrinking is widened so that every pixel counts.
Taps taps_for(int index, int from_size, int to_size) {
  const double scale = static_cast<double>(from_size) / to_size;
  const double reach = std::max(scale, 1.0);
  const double centre = (index + 0.5) * scale;
  Taps taps{std::max(0, static_cast<int>(std::floor(centre - reach + 0.5)))};
  const int end = std::min(from_size, static_cast<int>(std::floor(centre + reach + 0.5)));
  float total = 0;
  for (int source = taps.first; source < end; ++source) {
    total += taps.weights.emplace_back(std::max(0.0, 1 - std::abs(source + 0.5 - centre) / reach));
  }
  for (float& weight : taps.weights) weight /= total;
  return taps;
}

void blend_rows(const Picture& picture, const Taps& rows, std::span<float> blend) {
  std::ranges::fill(blend, 0);
  float* __restrict sums = blend.data();
  for (size_t tap = 0; tap < rows.weights.size(); ++tap) {
    const uint8_t* __restrict row = picture.at(rows.first + tap, 0);
    const float weight = rows.weights[tap];
    for (size_t i = 0; i < blend.size(); ++i) sums[i] += weight * static_cast<float>(row[i]);
  }
}

uint8_t blend_columns(const float* values, int channels, const Taps& columns) {
  float sum = 0.5;  // Rounds.
  for (size_t tap = 0; tap < columns.weights.size(); ++tap) {
    sum += columns.weights[tap] * values[(columns.first + tap) * channels];
  }
  return static_cast<uint8_t>(std::min(sum, 255.0F));
}

template <class Value>
void copy_for_display(const Value* sample, int stored_channels, double least, double most,
                      Picture& picture) {
  const int channels = picture.shape.channels;
  const double scale = most > least ? 255 / (most - least) : 0;
  for (size_t i = 0; i < picture.values.size(); ++i) {
    const size_t stored = i / channels * stored_channels + i % channels;
    const double value = sample[stored];
    picture.values[i] = static_cast<uint8_t>(std::lround((value - least) * scale));
  }
}

}  // namespace

void require_decodable_size(int64_t height, int64_t width) {
  if (height * width > kMaxPixels) {
    reject("it has {}x{} pixels; the limit is {} in all", width, height, kMaxPixels);
  }
}

Picture Picture::blank(Shape shape, uint8_t value) {
  return {shape, std::vector<uint8_t>(shape.size(), value)};
}

Shape upright(Shape shape, int orientation) {
  return transposes(orientation) ? Shape{shape.channels, shape.width, shape.height} : shape;
}

Picture upright(Picture picture, int orientation) {
  if (orientation < 2 || orientation > 8) return picture;
  const auto [channels, height, width, flat] = picture.shape;
  const bool from_right = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool from_bottom =
      orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  Picture turned = Picture::blank(upright(picture.shape, orientation));
  for (int row = 0; row < height; ++row) {
    const int down = from_bottom ? height - 1 - row : row;
    for (int column = 0; column < width; ++column) {
      const int across = from_right ? width - 1 - column : column;
      uint8_t* target = transposes(orientation) ? turned.at(across, down) : turned.at(down, across);
      for (int channel = 0; channel < channels; ++channel)
        target[channel] = picture.at(row, column)[channel];
    }
  }
  return turned;
}

Picture with_channels(Picture picture, int channels) {
  if (picture.shape.channels == channels) return picture;
  Picture changed = Picture::blank({channels, picture.shape.height, picture.shape.width});
  for (int64_t pixel = 0; pixel < picture.shape.pixels(); ++pixel) {
    if (channels == 3) {
      std::fill_n(&changed.values[3 * pixel], 3, picture.values[pixel]);
    } else {
      const uint8_t* colour = &picture.values[3 * pixel];
      changed.values[pixel] = (299 * colour[0] + 587 * colour[1] + 114 * colour[2] + 500) / 1000;
    }
  }
  return changed;
}

Picture resized(Picture picture, int height, int width) {
  const Shape from = picture.shape;
  if (from.height == height && from.width == width) return picture;
  std::vector<Taps> columns;
  columns.reserve(width);
  for (int column = 0; column < width; ++column)
    columns.push_back(taps_for(column, from.width, width));
  Picture result = Picture::blank({from.channels, height, width});
  // Rows go first, since that pass has all the pixels to read and vectorises.
  std::vector<float> blend(int64_t{from.width} * from.channels);
  uint8_t* target = result.values.data();
  for (int row = 0; row < height; ++row) {
    blend_rows(picture, taps_for(row, from.height, height), blend);
    for (const Taps& taps : columns) {
      for (int channel = 0; channel < from.channels; ++channel) {
        *target++ = blend_columns(&blend[channel], from.channels, taps);
      }
    }
  }
  return result;
}

void paste(const Picture& part, int top, int left, Picture& whole) {
  const int first = std::max(0, -left);
  const int count = std::min(part.shape.width, whole.shape.width - left) - first;
  const int end_row = count > 0 ? std::min(part.shape.height, whole.shape.height - top) : 0;
  for (int row = std::max(0, -top); row < end_row; ++row) {
    std::copy_n(part.at(row, first), count * part.shape.channels,
                whole.at(top + row, left + first));
  }
}

Picture picture_of(const Dataset& data, int64_t row) {
  const Shape& shape = data.shape;
  Picture picture = Picture::blank({shape.channels == 3 ? 3 : 1, shape.height, shape.width});
  if (data.element == Element::kByte) {
    copy_for_display(static_cast<const uint8_t*>(data.sample(row)), shape.channels, 0, 255,
                     picture);
  } else {
    const auto* sample = static_cast<const float*>(data.sample(row));
    const auto [least, most] = std::minmax_element(sample, sample + shape.size());
    copy_for_display(sample, shape.channels, *least, *most, picture);
  }
  return picture;
}

Picture contact_sheet(const Dataset& data) {
  constexpr int kMostAcross = 10;
  constexpr int kGap = 2;
  constexpr uint8_t kGapGrey = 128;
  const auto count = static_cast<int>(std::min<int64_t>(data.size, kMostAcross * kMostAcross));
  const int across = std::min(count, kMostAcross);
  const int down = (count + across - 1) / across;
  const Shape cell{picture_of(data, 0).shape.channels, data.shape.height + kGap,
                   data.shape.width + kGap};
  Picture sheet = Picture::blank(
      {cell.channels, down * cell.height - kGap, across * cell.width - kGap}, kGapGrey);
  for (int row = 0; row < count; ++row) {
    paste(picture_of(data, row), row / across * cell.height, row % across * cell.width, sheet);
  }
  return sheet;
}

}  // namespace paceline
