#pragma once

#include <memory>
#include <utility>

#include "cuda/parameters.h"
#include "data/preprocessing.h"

namespace paceline::cuda {

/// What training, inference and the stages of one learner share. Without a card it is a plan.
struct Model {
  Model(std::shared_ptr<Card> on, Network layers, Preprocessing input, Options chosen)
      : card(std::move(on)),
        network(std::move(layers)),
        preprocessing(std::move(input)),
        options(std::move(chosen)),
        arena(card.get()),
        queue(card.get(), arena, options.tuning),
        parameters(network, options, arena) {}
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;

  std::shared_ptr<Card> card;
  Network network;
  Preprocessing preprocessing;
  Options options;
  Arena arena;
  Queue queue;
  Parameters parameters;
};

}  // namespace paceline::cuda
