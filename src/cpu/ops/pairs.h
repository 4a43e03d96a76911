#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "cpu/kernels/kernels.h"

/// A bf16 product takes two steps of its sums at once. Its operand `b` has its rows paired. Its
/// operand `a` is a copy in which each value is paired with the one a fixed distance on, so the
/// offsets of the fp32 layout still hold.
namespace paceline::cpu {

/// The steps of a product, two at a time wherever they lie that distance apart.
struct PairedSteps {
  /// As in RowPairs.
  std::span<const int32_t> firsts;
  /// For Product::a_steps.
  std::span<const int32_t> offsets;

  int depth() const { return static_cast<int>(offsets.size()); }

  /// How many integers the result for so many steps refers to.
  static constexpr int64_t room_for(int64_t steps) { return 2 * steps + 1; }
};

PairedSteps pair_steps(std::span<const int32_t> steps, int64_t distance, int32_t* room);

/// PairedSteps that are worked out once, with their room.
class StoredPairs : public PairedSteps {
 public:
  StoredPairs(std::span<const int32_t> steps, int64_t distance);
  StoredPairs(const StoredPairs&) = delete;
  StoredPairs& operator=(const StoredPairs&) = delete;

 private:
  std::vector<int32_t> room_;
};

/// Makes the operand `a` of `count` values. The last ones, which have no partner, get zero. Up to
/// a vector more is read and written.
void pair_values(const Kernels& kernels, const float* from, int64_t count, int64_t distance,
                 float* to);

}  // namespace paceline::cpu
