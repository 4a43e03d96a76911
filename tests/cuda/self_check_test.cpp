#include <gmock/gmock.h>

#include "cuda/test_cards.h"
#include "support/run_error.h"

namespace paceline {
namespace {

using ::testing::AllOf;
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
  for (const Precision precision : {Precision::kFp32, Precision::kBf16}) {
    const cuda::Options options{.batch_size = 1000, .precision = precision};
    EXPECT_THAT(complaint(1.0001, options), HasSubstr("no RunError"));
    EXPECT_THAT(complaint(1.03, options),
                AllOf(HasSubstr("the gradient of"), HasSubstr("tolerance of 1%")));
    EXPECT_THAT(complaint(NAN, options), HasSubstr("by inf%"));
  }
}

TEST(SelfCheck, CoversALearnerThatOnlyInfers) {
  EXPECT_THAT(complaint(1, {}), HasSubstr("no RunError"));
  EXPECT_THAT(complaint(1.03, {}), HasSubstr("the outputs of inference"));
}

}  // namespace
}  // namespace paceline
