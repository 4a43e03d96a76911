#include "cuda/queue.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace paceline::cuda {
namespace {

/// About as many threads as keep an H100 busy. Sums are shared out until there are so many.
constexpr int64_t kFullCard = 512 * kBlockThreads;
/// The last block of a sum reads a total of each of its parts.
constexpr int64_t kMostParts = 256;
/// Of a launch whose sums have several parts. A last group of outputs that is not full adds some.
constexpr int64_t kMostBlocks = kFullCard / kBlockThreads + kMostParts;
/// So many neighbouring outputs in a block use the whole of each sector of memory that it reads.
constexpr uint64_t kLeastWidth = 8;
/// Meeting other blocks costs more than meeting in one, so it takes this many times the terms.
constexpr int kPartCost = 4;

}  // namespace

Queue::Queue(Card* card, Arena& arena, const Tuning& tuning)
    : card_(card), terms_per_thread_(tuning.terms_per_thread) {
  for (Cut& scratch : scratch_) {
    scratch.partials = arena.take<std::byte>(kMostBlocks * kLeastWidth * kLargestTotal);
    scratch.tickets = arena.zeros<unsigned>(kMostBlocks);
  }
}

Lane Queue::fork() {
  card_->order(Lane::kSide);
  forked_ = true;
  return Lane::kSide;
}

void Queue::join() {
  // A capture may not wait for a lane that has had no part in it.
  if (std::exchange(forked_, false)) card_->order(Lane::kMain);
}

Cut Queue::cut_sums(int64_t outputs, int64_t terms, bool terms_adjacent, Lane lane) const {
  if (outputs == 0) return {};
  const int64_t sharers =
      std::max<int64_t>(1, std::min(kFullCard / outputs, terms / terms_per_thread_));
  const auto most_slices = static_cast<int64_t>(
      kBlockThreads /
      (terms_adjacent ? 1 : std::min(kLeastWidth, std::bit_ceil<uint64_t>(outputs))));
  Cut cut = scratch_[static_cast<int>(lane)];
  cut.slice_bits = static_cast<int>(std::bit_width<uint64_t>(std::min(sharers, most_slices))) - 1;
  const int64_t parts = std::min(sharers, terms / terms_per_thread_ / kPartCost) / most_slices;
  cut.parts = static_cast<int>(std::clamp<int64_t>(parts, 1, kMostParts));
  cut.blocks = static_cast<int>(divide_up(outputs, kBlockThreads >> cut.slice_bits) * cut.parts);
  return cut;
}

}  // namespace paceline::cuda
