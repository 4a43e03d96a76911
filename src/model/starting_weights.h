#pragma once

#include <filesystem>
#include <variant>

#include "model/model_file.h"

namespace paceline {

struct Start {
  /// A model or a state dict, in a file or borrowed. Nothing if all the weights are drawn.
  std::variant<std::monostate, std::filesystem::path, const StoredModel*, const Tensors*> source;
  /// Draws those of the last layer all the same. A model for another count of classes implies it.
  bool new_last_layer = false;

  bool is_given() const { return !std::holds_alternative<std::monostate>(source); }
};

/// Throws InputError, naming them, if the given tensors do not fit the `wanted` model. Warns if
/// they were trained for other classes or other inputs.
Tensors starting_weights(const StoredModel& wanted, const Start& start, int64_t seed = 0);

}  // namespace paceline
