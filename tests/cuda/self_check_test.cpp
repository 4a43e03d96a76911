#include <gmock/gmock.h>

#include "cuda/test_cards.h"
#include "support/run_error.h"

namespace paceline {
namespace {

using ::testing::HasSubstr;

/// Its own weights are zero, through which no fault would show.
std::string complaint(double fault, const cuda::Options& options) {
  const Network network = resolve_network({.init = {InitialiserType::kZeros},
                                           .layers = {{.type = LayerType::kDense, .outputs = 100},
                                                      {.type = LayerType::kRelu},
                                                      {.type = LayerType::kDense, .outputs = 3}}},
                                          Shape::features(100), 3);
  return testing::run_error_of([&] {
    cuda::require_agreement_with_cpu(testing::host_card({.fault = fault}), network,
                                     Preprocessing::none(network.input), options);
  });
}

TEST(SelfCheck, RefusesACardThatIsOffByMoreThanTheTolerance) {
  const cuda::Options fp32{.batch_size = 1000};
  EXPECT_THAT(complaint(1.0001, fp32), HasSubstr("no RunError"));
  EXPECT_THAT(complaint(1.01, fp32), HasSubstr("tolerance is 0.5%"));
  EXPECT_THAT(complaint(NAN, fp32), HasSubstr("by inf%"));
  const cuda::Options bf16{.batch_size = 1000, .precision = Precision::kBf16};
  EXPECT_THAT(complaint(1.01, bf16), HasSubstr("no RunError"));
  EXPECT_THAT(complaint(1.2, bf16), HasSubstr("tolerance is 10%"));
}

TEST(SelfCheck, CoversALearnerThatOnlyInfers) {
  EXPECT_THAT(complaint(1, {}), HasSubstr("no RunError"));
  EXPECT_THAT(complaint(1.03, {}), HasSubstr("the outputs of inference"));
}

}  // namespace
}  // namespace paceline
