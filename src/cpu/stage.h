#pragma once

#include <memory>
#include <vector>

#include "cpu/plan.h"

namespace paceline::cpu {

/// See Learner. `model` and the arrays must outlive a stage.
std::vector<Piece> pieces_of(const Model& model);
std::unique_ptr<Stage> make_stage(const Model& model, Range pieces, float* weights,
                                  float* gradients);

}  // namespace paceline::cpu
