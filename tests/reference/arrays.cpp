#include "reference/arrays.h"

namespace paceline::reference {
namespace {

/// Zero outside the image.
double stored_value(const Dataset& data, uint32_t sample, int channel, int row, int column) {
  const Shape& shape = data.shape;
  if (row < 0 || row >= shape.height || column < 0 || column >= shape.width) return 0;
  const int index = (row * shape.width + column) * shape.channels + channel;
  if (data.element == Element::kByte) {
    return static_cast<const uint8_t*>(data.sample(sample))[index];
  }
  return static_cast<const float*>(data.sample(sample))[index];
}

}  // namespace

Arrays widen(const Tensors& tensors) {
  Arrays arrays;
  for (const auto& [name, tensor] : tensors) {
    arrays[name].assign(tensor.values.begin(), tensor.values.end());
  }
  return arrays;
}

Samples preprocess(const Dataset& data, const Preprocessing& preprocessing,
                   std::span<const uint32_t> rows) {
  Samples inputs(static_cast<int>(rows.size()), preprocessing.padded_shape());
  const int pad = preprocessing.pad;
  for (int n = 0; n < inputs.count; ++n) {
    for (int c = 0; c < inputs.shape.channels; ++c) {
      for (int y = 0; y < inputs.shape.height; ++y) {
        for (int x = 0; x < inputs.shape.width; ++x) {
          const double stored = stored_value(data, rows[n], c, y - pad, x - pad);
          inputs.values[inputs.index(n, c, y, x)] =
              (stored / preprocessing.divisor - preprocessing.mean[c]) / preprocessing.deviation[c];
        }
      }
    }
  }
  return inputs;
}

LabelledBatch make_batch(const Dataset& data, const Preprocessing& preprocessing,
                         std::span<const uint32_t> rows, Moment moment) {
  LabelledBatch batch{preprocess(data, preprocessing, rows), {}, moment};
  for (const uint32_t row : rows) batch.labels.push_back(data.labels[row]);
  return batch;
}

}  // namespace paceline::reference
