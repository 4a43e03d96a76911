#pragma once

#include <array>

#include "cuda/arena.h"
#include "cuda/options.h"

namespace paceline::cuda {

/// Cuts kernels into blocks and launches them. A cut depends on sizes alone, so sums have the same
/// order on every card.
class Queue {
 public:
  Queue(Card* card, Arena& arena, const Tuning& tuning);

  Card& card() const { return *card_; }

  template <class Body>
  void launch(const Body& body, Lane lane = Lane::kMain) {
    Cut cut;
    if constexpr (Sum<Body>) {
      static_assert(sizeof(typename Body::Total) <= kLargestTotal);
      cut = cut_sums(body.outputs(), body.terms(), Body::kTermsAdjacent, lane);
    } else {
      cut.blocks = static_cast<int>(divide_up(body.items(), kBlockThreads));
    }
    if (cut.blocks > 0) card_->launch(lane, body, cut);
  }

  /// The side lane, whose further work follows all that is now in the main one.
  Lane fork();
  /// The main lane goes on once the side lane is done.
  void join();

 private:
  static constexpr size_t kLargestTotal = 64;

  Cut cut_sums(int64_t outputs, int64_t terms, bool terms_adjacent, Lane lane) const;

  Card* card_;
  int terms_per_thread_;
  /// Each lane's room for sums that span blocks.
  std::array<Cut, kLanes> scratch_;
  bool forked_ = false;
};

}  // namespace paceline::cuda
