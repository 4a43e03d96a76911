#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/shape.h"
#include "base/tensor.h"
#include "data/dataset.h"
#include "data/preprocessing.h"

namespace paceline::reference {

/// The values of Tensors in double precision, under the same names and in the same order.
using Arrays = std::map<std::string, std::vector<double>>;

Arrays widen(const Tensors& tensors);

/// A batch in N x C x H x W order. Flat features are channels of one pixel.
struct Samples {
  Samples() = default;
  /// All zero.
  Samples(int sample_count, Shape sample_shape)
      : count(sample_count), shape(sample_shape), values(count * shape.size()) {}

  size_t index(int sample, int channel, int row, int column) const {
    return ((int64_t{sample} * shape.channels + channel) * shape.height + row) * shape.width +
           column;
  }

  int count = 0;
  Shape shape;
  std::vector<double> values;
};

/// The net's input for these rows.
Samples preprocess(const Dataset& data, const Preprocessing& preprocessing,
                   std::span<const uint32_t> rows);

/// What dropout's masks depend on. `position` is that of the batch's first sample.
struct Moment {
  int64_t seed = 0;
  int64_t epoch = 0;
  int64_t position = 0;
};

struct LabelledBatch {
  Samples inputs;
  std::vector<int32_t> labels;
  Moment moment;
};

LabelledBatch make_batch(const Dataset& data, const Preprocessing& preprocessing,
                         std::span<const uint32_t> rows, Moment moment);

}  // namespace paceline::reference
