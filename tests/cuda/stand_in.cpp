// A module in the place of the real one, with which the whole program runs on HostCards.

#include <string>

#include "base/machine.h"
#include "cuda/host_card.h"

namespace {

double setting(const char* variable, double otherwise) {
  const std::string text = paceline::environment(variable);
  return text.empty() ? otherwise : std::stod(text);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] paceline::cuda::Card* paceline_open_card(
    int place, double /*timeout_seconds*/) {
  return new paceline::testing::HostCard(
      {.fault = setting("STAND_IN_FAULT", 1),
       .bytes = setting("STAND_IN_BYTES", 1e10),
       .number = static_cast<char>(place % static_cast<int>(setting("STAND_IN_CARDS", 1)))});
}
