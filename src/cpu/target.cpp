#include "cpu/target.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>
#include <chrono>

#include "base/error.h"
#include "base/team.h"
#include "cpu/cpu.h"

namespace paceline::cpu {
namespace {

std::atomic<const Kernels*>& choice() {
  static std::atomic<const Kernels*> kernels = supported_kernels().front();
  return kernels;
}

}  // namespace

const Kernels& chosen_kernels() {
  return *choice();
}

void choose_kernels(const Kernels& kernels) {
  choice() = &kernels;
}

std::vector<std::string> vector_targets() {
  std::vector<std::string> names;
  for (const Kernels* kernels : supported_kernels()) names.emplace_back(kernels->name);
  return names;
}

std::string vector_target() {
  return std::string(chosen_kernels().name);
}

void use_vector_target(const std::string& name) {
  for (const Kernels* kernels : supported_kernels()) {
    if (kernels->name == name) return choose_kernels(*kernels);
  }
  reject("the instruction set \"{}\" is not available; this processor has {}", name,
         fmt::join(vector_targets(), ", "));
}

double measure_peak_flops(int threads, Precision precision) {
  // The best of many short tries, since other work on the machine can only slow one down.
  constexpr int kTries = 25;
  constexpr int64_t kRounds = 2'000'000;
  const Kernels& kernels = chosen_kernels();
  Team team(threads);
  double best = 0;
  for (int attempt = 0; attempt < kTries; ++attempt) {
    std::atomic<double> operations = 0;
    const auto start = std::chrono::steady_clock::now();
    team.run([&](int /*thread*/) {
      operations += kernels.saturate(kRounds, precision == Precision::kBf16);
    });
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    best = std::max(best, operations / elapsed.count());
  }
  return best;
}

}  // namespace paceline::cpu
