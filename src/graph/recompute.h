#pragma once

#include <vector>

#include "graph/phases.h"

namespace paceline {

/// Has each phase that reads a batch norm's value work it out from the input. That is cheaper than
/// keeping it for the whole batch, once the batch no longer fits in the cache. `stage` is as in
/// plan_phases.
void recompute_batch_norms(const Graph& graph, std::vector<Phase>& phases, Range stage = {});

}  // namespace paceline
