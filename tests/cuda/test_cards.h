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
inline bool has_real_card() {
  return environment("PACELINE_TEST_CARD") == "1";
}

inline std::shared_ptr<cuda::Card> test_card(HostCard::Traits traits = {}) {
  if (!has_real_card()) return host_card(std::move(traits));
  constexpr double kTimeoutSeconds = 120;
  static const std::shared_ptr<cuda::Card> kReal = cuda::open_card(0, kTimeoutSeconds);
  return kReal;
}

/// Takes the libraries for all layers or for none, and for some seeds long sums in each thread, so
/// that cheap cases take the paths of large ones.
inline cuda::Options card_options(const reference::Case& test_case, bool libraries) {
  cuda::Options options{.batch_size = test_case.batch_size, .seed = test_case.seed};
  options.tuning.library_work = libraries ? 0 : INFINITY;
  options.tuning.library_terms = 0;
  options.tuning.inference_values = test_case.seed % 2 == 0 ? 1 : 20'000;
  if (test_case.seed % 3 == 0) options.tuning.terms_per_thread = 8;
  if (test_case.seed % 5 != 0) options.lasting_data = {&test_case.data};
  return options;
}

/// Every pass, in both formats, of the convs that bench/nets and the recipe mnist give to cuDNN.
inline std::vector<cuda::Convolution> benchmark_convolutions() {
  struct Sizes {
    int samples, channels, side, filters, kernel, stride, padding;
  };
  std::vector<cuda::Convolution> calls;
  for (const auto [samples, channels, side, filters, kernel, stride, padding] :
       std::initializer_list<Sizes>{{96, 16, 12, 32, 5, 1, 0},
                                    {64, 20, 12, 50, 5, 1, 0},
                                    {256, 32, 14, 48, 3, 1, 0},
                                    {256, 48, 6, 64, 3, 1, 0},
                                    {50, 32, 14, 64, 5, 1, 2},
                                    {128, 32, 32, 64, 3, 1, 1},
                                    {128, 64, 16, 128, 3, 1, 1},
                                    {128, 128, 8, 128, 3, 1, 1},
                                    {128, 16, 32, 16, 3, 1, 1},
                                    {128, 16, 32, 32, 3, 2, 1},
                                    {128, 32, 16, 32, 3, 1, 1},
                                    {128, 32, 16, 64, 3, 2, 1},
                                    {128, 64, 8, 64, 3, 1, 1},
                                    {128, 32, 16, 64, 1, 2, 0}}) {
    const int after = (side + 2 * padding - kernel) / stride + 1;
    const Window window{{kernel, kernel}, {stride, stride}, {padding, padding}, {padding, padding}};
    for (int pass = 0; pass < 6; ++pass) {
      calls.push_back({static_cast<cuda::Operand>(pass % 3),
                       samples,
                       {channels, side, side},
                       {filters, after, after},
                       window,
                       pass >= 3});
    }
  }
  return calls;
}

inline LearnerMaker on(const std::shared_ptr<cuda::Card>& card, const reference::Case& test_case,
                       const cuda::Options& options) {
  return [=, &test_case](const Network& network) {
    return cuda::make_learner(card, network, test_case.preprocessing, options);
  };
}

}  // namespace paceline::testing
