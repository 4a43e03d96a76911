#include <gmock/gmock.h>

#include "cuda/test_cards.h"
#include "support/run_error.h"

namespace paceline {
namespace {

using ::testing::HasSubstr;
using testing::HostCard;
using enum LayerType;

constexpr const char* kNone = "no RunError";
const cuda::Options kFp32{.batch_size = 1000};
const cuda::Options kBf16{.batch_size = 1000, .precision = Precision::kBf16};

std::string complaint(const Network& network, const HostCard::Traits& traits,
                      const cuda::Options& options) {
  return testing::run_error_of([&] {
    cuda::require_agreement_with_cpu(testing::host_card(traits), network,
                                     Preprocessing::none(network.input), options);
  });
}

/// Its own weights are zero, through which no fault would show.
std::string complaint(const HostCard::Traits& traits, const cuda::Options& options) {
  const ModelSettings model{
      .init = {InitialiserType::kZeros},
      .layers = {
          {.type = kDense, .outputs = 100}, {.type = kRelu}, {.type = kDense, .outputs = 3}}};
  return complaint(resolve_network(model, Shape::features(100), 3), traits, options);
}

TEST(SelfCheck, RefusesACardThatIsOffByMoreThanTheTolerance) {
  for (const cuda::Options& options : {kFp32, kBf16, cuda::Options{}}) {
    EXPECT_THAT(complaint({.fault = 1.0001}, options), HasSubstr(kNone));
    EXPECT_THAT(complaint({.fault = 1.01}, options), HasSubstr("tolerance is 0.5%"));
    EXPECT_THAT(complaint({.fault = NAN}, options), HasSubstr("by inf%"));
  }
}

TEST(SelfCheck, SeesAFaultInTheBackwardPassAloneOrInAReplayAlone) {
  EXPECT_THAT(complaint({.gradient_fault = 1.01}, kFp32), HasSubstr("the gradient of 0.weight"));
  EXPECT_THAT(complaint({.replays_stop_short = true}, kFp32), HasSubstr("cannot be trusted"));
  EXPECT_THAT(complaint({.gradient_fault = 2, .replays_stop_short = true}, {}), HasSubstr(kNone));
}

TEST(SelfCheck, PassesAHealthyCardOnDeepResidualNets) {
  const Layer dense{.type = kDense, .outputs = 48};
  for (const std::vector<Layer>& branch :
       {std::vector<Layer>{dense, {.type = kRelu}, dense},
        {dense, {.type = kBatchNorm}, {.type = kGelu}, dense, {.type = kBatchNorm}}}) {
    ModelSettings model{.loss = Loss::kMse,
                        .layers = std::vector(50, Layer{.type = kResidual, .layers = branch})};
    model.layers.push_back({.type = kDense, .outputs = 1});
    Network network = resolve_network(model, Shape::features(48), 1);
    network.target = {1e20, 1e19};
    EXPECT_THAT(complaint(network, {}, {.batch_size = 2000, .precision = Precision::kBf16}),
                HasSubstr(kNone));
  }
}

TEST(SelfCheck, PassesAHealthyCardWhoseWorkerHasOneSampleForItsBatchNorm) {
  const Network network =
      resolve_network({.layers = {{.type = kBatchNorm}}}, Shape::features(3), 3);
  EXPECT_THAT(complaint(network, {}, {.batch_size = 1}), HasSubstr(kNone));
}

}  // namespace
}  // namespace paceline
