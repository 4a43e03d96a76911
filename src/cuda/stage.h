#pragma once

#include <memory>

#include "cuda/feed.h"
#include "cuda/model.h"

namespace paceline::cuda {

/// See Learner. `model` and `data` must outlive the stage.
std::unique_ptr<Stage> make_stage(Model& model, const ResidentData& data, Range pieces);

}  // namespace paceline::cuda
