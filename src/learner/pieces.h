#pragma once

#include <vector>

#include "graph/network.h"
#include "learner/learner.h"

namespace paceline {

/// For a learner whose slots are in the order of the network's parameters.
std::vector<Piece> pieces_of(const Network& network);

/// The nodes of the training graph that a run of those pieces has.
Range nodes_of(const Network& network, Range pieces);

}  // namespace paceline
