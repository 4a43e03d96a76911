#pragma once

#include <memory>

#include "data/preprocessing.h"
#include "graph/network.h"
#include "learner/learner.h"
#include "paceline/learner.h"

// A user's CustomLearner as a Learner. Both functions make one, and throw InputError if its tensors
// are unsound.
namespace paceline {

/// Its tensors, as a network without layers.
Network network_of_custom(const LearnerFactory& factory, const ModelSettings& model, Shape input,
                          int classes, int64_t seed);

/// It has its own starting weights. Its tensors must be those of `network`.
std::unique_ptr<Learner> make_custom_learner(const LearnerFactory& factory, const Network& network,
                                             const Preprocessing& preprocessing,
                                             const AugmentSettings& augment, int64_t seed);

}  // namespace paceline
