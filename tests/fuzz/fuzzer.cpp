// libFuzzer's entry points; see scripts/fuzz.

#include <cstdint>
#include <fstream>

#include "fuzz/targets.h"

/// Puts the seeds into the corpus, which is the first argument.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** argv) {
  int number = 0;
  for (const std::string& seed : paceline::fuzz::seeds()) {
    std::ofstream(std::string((*argv)[1]) + "/seed-" + std::to_string(number++)) << seed;
  }
  return 0;
}

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  paceline::fuzz::run({reinterpret_cast<const char*>(data), size});
  return 0;
}
