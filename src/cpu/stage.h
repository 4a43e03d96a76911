#pragma once

#include <memory>

#include "cpu/plan.h"

namespace paceline::cpu {

/// See Learner. `model` and the arrays must outlive a stage.
std::unique_ptr<Stage> make_stage(const Model& model, Range pieces, float* weights,
                                  float* gradients);

}  // namespace paceline::cpu
