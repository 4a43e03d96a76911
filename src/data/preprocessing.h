#pragma once

#include <span>
#include <vector>

#include "base/shape.h"
#include "data/form.h"
#include "recipe/settings.h"

namespace paceline {

/// Turns a stored sample into the net's input, alike for training and prediction: `pad` stored
/// zeros go around it, then each value becomes (value / divisor - mean) / deviation.
struct Preprocessing {
  /// Of a stored sample.
  Shape shape;
  int pad = 0;
  /// 255 for image bytes, otherwise 1.
  float divisor = 1;
  /// One per channel or feature; 0 and 1 without normalisation.
  std::vector<float> mean;
  std::vector<float> deviation;
  /// As in Form.
  bool from_rows = false;
  TableLayout table;
  std::optional<Ink> ink;

  /// Leaves floats of that shape as they are.
  static Preprocessing none(const Shape& input) {
    return {.shape = input,
            .mean = std::vector<float>(input.channels, 0),
            .deviation = std::vector<float>(input.channels, 1)};
  }

  Form form() const {
    return {shape, divisor == 1 ? Element::kFloat : Element::kByte, from_rows, table};
  }
  Shape padded_shape() const {
    return {shape.channels, shape.height + 2 * pad, shape.width + 2 * pad, shape.flat};
  }
  /// As kernels have it: (value - centre) * scale.
  float centre(int64_t channel) const {
    return static_cast<float>(double{mean[channel]} * divisor);
  }
  float scale(int64_t channel) const {
    return static_cast<float>(1 / (double{deviation[channel]} * divisor));
  }
  bool operator==(const Preprocessing&) const = default;
};

/// The variance is the population's.
struct Moments {
  double mean = 0;
  double variance = 0;
};

// `rows` must not be empty.

/// Of each channel or feature, as it is stored.
std::vector<Moments> channel_moments(const Dataset& data, std::span<const uint32_t> rows,
                                     int threads);
Moments target_moments(const Dataset& data, std::span<const uint32_t> rows);

/// Takes the mean and population deviation of each channel or feature over `rows`, before padding.
/// A constant one gets deviation 1, and categories stay 0 or 1. Throws InputError if flat features
/// are to be padded.
Preprocessing fit_preprocessing(const Dataset& data, std::span<const uint32_t> rows,
                                const DataSettings& settings, const Form& form = {},
                                int threads = 1);

/// Throws InputError unless `data` has the shape and the scale that `preprocessing` was fitted on.
/// Warns of images on another background.
void require_compatible(const Dataset& data, const Preprocessing& preprocessing);

}  // namespace paceline
