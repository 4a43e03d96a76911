#pragma once

#include "import/remarks.h"

namespace paceline::importing {

/// Sets the batch size, the sampler and the preprocessing from a data layer. The model and the
/// optimizer must be set, since the first layer makes up for the scale of the input.
void import_data(const Entry& layer, Draft& draft);

}  // namespace paceline::importing
