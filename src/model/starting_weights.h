#pragma once

#include <filesystem>

#include "model/model_file.h"

namespace paceline {

struct Start {
  /// A model file, or a state dict that PyTorch saved. Empty if all the weights are drawn.
  std::filesystem::path file;
  /// Draws those of the last layer all the same. A model for another count of classes implies it.
  bool new_last_layer = false;
};

/// Throws InputError, naming them, if the file's tensors do not fit the `wanted` model. Warns if
/// they were trained for other classes or other inputs.
Tensors starting_weights(const StoredModel& wanted, const Start& start, int64_t seed = 0);

}  // namespace paceline
