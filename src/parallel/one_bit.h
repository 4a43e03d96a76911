#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/buffer.h"
#include "parallel/strategy.h"

namespace paceline {

/// CNTK's 1-bit sum of gradients (Seide et al., 2014). A column travels as the signs of its values
/// and the mean of those on each side, and what that misses is added to the next step's.
///
/// A column is one output's weights, or a whole bias. Each worker owns a stripe of the columns: it
/// adds up everyone's, and sends the sum out in the same way.
class OneBitSum {
 public:
  OneBitSum(Communicator& peers, Learner& learner);

  /// Leaves the same values on every worker.
  void sum(std::span<float> gradients);

  std::vector<StateArray> state();

 private:
  /// Where a column's values lie in the learner's layout.
  using Column = std::vector<uint32_t>;
  using Stripe = std::span<const Column>;

  void cut_stripes();
  void encode(Stripe stripe, std::span<const float> values, std::span<float> residual,
              std::span<uint32_t> block);
  static void add_decoded(Stripe stripe, std::span<const uint32_t> block, std::span<float> values);
  std::span<uint32_t> block_of(std::vector<uint32_t>& blocks, int worker) const {
    return std::span(blocks).subspan(worker * block_words_, block_words_);
  }

  Communicator& peers_;
  std::vector<Column> columns_;
  std::vector<Stripe> stripes_;
  size_t block_words_ = 0;
  /// A block for each worker.
  std::vector<uint32_t> outgoing_;
  std::vector<uint32_t> incoming_;
  std::vector<float> column_;
  /// Of this worker's gradients, and of its stripe's sums.
  Buffer<float> residual_;
  Buffer<float> sum_residual_;
};

}  // namespace paceline
