#pragma once

#include <memory>

#include "base/machine.h"
#include "cuda/backend.h"
#include "cuda/host_card.h"
#include "reference/comparison.h"

namespace paceline::testing {

inline std::shared_ptr<HostCard> host_card(HostCard::Traits traits = {}) {
  return std::make_shared<HostCard>(std::move(traits));
}

/// PACELINE_TEST_CARD=1 asks for the real one, from the module beside the test program.
inline std::shared_ptr<cuda::Card> test_card(HostCard::Traits traits = {}) {
  if (environment("PACELINE_TEST_CARD").empty()) return host_card(std::move(traits));
  constexpr double kTimeoutSeconds = 120;
  static const std::shared_ptr<cuda::Card> kReal = cuda::open_card(0, kTimeoutSeconds);
  return kReal;
}

/// Takes the libraries for all layers or for none, and shares sums out as far as they go, so that
/// cheap cases take the paths of large ones.
inline cuda::Options card_options(const reference::Case& test_case, bool libraries) {
  cuda::Options options{.batch_size = test_case.batch_size, .seed = test_case.seed};
  options.tuning.library_work = libraries ? 0 : INT64_MAX;
  options.tuning.library_terms = 0;
  options.tuning.inference_values = test_case.seed % 2 == 0 ? 1 : 20'000;
  if (test_case.seed % 3 != 0) options.tuning.terms_per_thread = 1;
  if (test_case.seed % 5 != 0) options.lasting_data = {&test_case.data};
  return options;
}

inline LearnerMaker on(const std::shared_ptr<cuda::Card>& card, const reference::Case& test_case,
                       const cuda::Options& options) {
  return [=, &test_case](const Network& network) {
    return cuda::make_learner(card, network, test_case.preprocessing, options);
  };
}

}  // namespace paceline::testing
