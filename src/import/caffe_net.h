#pragma once

#include <vector>

#include "import/remarks.h"

namespace paceline::importing {

/// The layers of `net` that its rules keep for training, in order. Refuses types that have no
/// counterpart. `state` is the solver's train_state.
std::vector<const Entry*> training_layers(const Entry& net, const Entry& state, Draft& draft);

/// Sets the model, the data and the batch size. The optimizer and the steps must be set.
void import_layers(const std::vector<const Entry*>& layers, Draft& draft);

}  // namespace paceline::importing
