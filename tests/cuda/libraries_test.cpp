// The real libraries at the benchmark's sizes. Elsewhere, our own kernels would cover for one that
// declines.

#include <gtest/gtest.h>

#include "base/random.h"
#include "cuda/arena.h"
#include "cuda/host_work.h"
#include "cuda/test_cards.h"

namespace paceline::cuda {
namespace {

class Libraries : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!testing::has_real_card()) GTEST_SKIP() << "the host's formulas are the yardstick here";
  }

  /// Three arrays on both sides. Their values are -1, 0 or 1, so that sums are exact.
  struct Arrays {
    std::array<std::vector<float>, 3> storage;
    Operands host{};
    Operands on_card{};
  };

  Arrays make_arrays(const std::array<int64_t, 3>& sizes, bool bf16) {
    Arrays arrays;
    for (size_t which = 0; which < sizes.size(); ++which) {
      std::vector<float>& storage = arrays.storage[which];
      storage.resize(sizes[which]);
      const RandomKey key(which, RandomUse::kInitialise);
      for (int index = 0; index < sizes[which]; ++index)
        Values{storage.data(), 1, bf16}.set(index, static_cast<float>(key.below(index, 3)) - 1);
      arrays.host[which] = storage.data();
      arrays.on_card[which] = arena_.copy_of(storage).data;
    }
    return arrays;
  }

  /// As a share of the largest of the first `count` values that the host has worked out.
  double error_of(const Arrays& arrays, int which, int64_t count, bool bf16) {
    std::vector<float> found(arrays.storage[which].size());
    card_->download(found.data(), arrays.on_card[which], found.size() * sizeof(float));
    card_->finish();
    double error = 0;
    double largest = 1;
    for (int index = 0; index < count; ++index) {
      const double wanted = Values{arrays.host[which], 1, bf16}.at(index);
      const double gap = std::abs(Values{found.data(), 1, bf16}.at(index) - wanted);
      error = std::isnan(gap) ? INFINITY : std::max(error, gap);
      largest = std::max(largest, std::abs(wanted));
    }
    return error / largest;
  }

  std::shared_ptr<Card> card_ = testing::test_card();
  Arena arena_{card_.get()};
};

TEST_F(Libraries, TakeEveryPassOfTheBenchmarksConvsAndGetItRight) {
  constexpr int kCheckedSamples = 2;
  for (const Convolution& call : testing::benchmark_convolutions()) {
    SCOPED_TRACE(call.input.text() + " to " + call.output.text());
    const Extent kernel = call.window.size;
    const auto sizes_for = [&](int samples) {
      return std::array{
          samples * call.input.size(),
          int64_t{call.output.channels} * kernel.height * kernel.width * call.input.channels,
          samples * call.output.size()};
    };
    const Arrays arrays = make_arrays(sizes_for(call.samples), call.bf16);
    // The host is slow, so the later samples' outputs, and with them their gradients, are zero.
    const size_t value_bytes = call.bf16 ? 2 : 4;
    card_->fill(
        static_cast<std::byte*>(arrays.on_card[2]) + sizes_for(kCheckedSamples)[2] * value_bytes, 0,
        sizes_for(call.samples - kCheckedSamples)[2] * value_bytes);
    ASSERT_TRUE(card_->convolve(Lane::kMain, call, arrays.on_card));
    Convolution few = call;
    few.samples = kCheckedSamples;
    testing::run_convolution(few, arrays.host, 1);
    const auto result = static_cast<int>(call.result);
    EXPECT_LT(error_of(arrays, result, sizes_for(kCheckedSamples)[result], call.bf16),
              call.bf16 ? 0.01 : 1e-4);
  }
}

TEST_F(Libraries, TakeEveryFormOfProductAndGetItRight) {
  // As in LeNet, these sizes are no multiples of 8.
  for (const Product product : std::initializer_list<Product>{{500, 50, 801, true, false},
                                                              {801, 50, 500, false, false},
                                                              {801, 500, 50, false, true}}) {
    for (const auto& [bf16, bf16_result] : {std::pair(false, false), {true, false}, {true, true}}) {
      Product call = product;
      call.bf16 = bf16;
      call.bf16_result = bf16_result;
      const Arrays arrays = make_arrays(
          {call.rows * call.terms, call.terms * call.columns, call.rows * call.columns}, bf16);
      const auto [a, b, c] = arrays.on_card;
      ASSERT_TRUE(card_->multiply(Lane::kMain, call, a, b, c));
      testing::run_product(call, arrays.host[0], arrays.host[1], arrays.host[2], 1);
      EXPECT_EQ(error_of(arrays, 2, call.rows * call.columns, bf16_result), 0);
    }
  }
}

}  // namespace
}  // namespace paceline::cuda
