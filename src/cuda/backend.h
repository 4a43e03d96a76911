#pragma once

#include <memory>

#include "comm/communicator.h"
#include "cuda/options.h"
#include "data/preprocessing.h"
#include "graph/network.h"
#include "learner/profile.h"

/// What the rest of Paceline sees of the CUDA back end.
namespace paceline::cuda {

class Card;

/// Loads the module on the first call. `place` is the worker's among those of its host. Throws
/// InputError, which says whether the module, a library, the driver or a card is missing.
std::shared_ptr<Card> open_card(int place, double timeout_seconds);

std::string name_of(const Card& card);

/// Joins the cards through NCCL, unless two workers share one, which it cannot serve. Every worker
/// calls it, and gets the same answer.
bool join_cards(Card& card, Communicator& peers);

/// Needs no card. Throws InputError if an array would be too large for the kernels.
PlanSummary summarise_plan(const Network& network, const Options& options);

class CardLearner : public ProfilingLearner {
 public:
  /// Does ahead of time what the first steps like this one would: choosing and loading the
  /// libraries' kernels, and capturing. It spoils the weights.
  virtual void rehearse(const Step& step) = 0;
};

/// The weights start at zero: pack some into weights().
std::unique_ptr<CardLearner> make_learner(std::shared_ptr<Card> card, const Network& network,
                                          const Preprocessing& preprocessing,
                                          const Options& options);

/// Runs a few made-up samples on both, through our kernels and the libraries that `options` would
/// use. Throws RunError if they differ by more than the tolerance that docs/gpu.md states.
void require_agreement_with_cpu(const std::shared_ptr<Card>& card, const Network& network,
                                const Preprocessing& preprocessing, const Options& options);

/// The operations a second of a large matrix product.
double measure_peak_flops(Card& card, Precision precision);

}  // namespace paceline::cuda
