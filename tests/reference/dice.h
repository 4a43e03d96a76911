#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>

namespace paceline::reference {

/// Random choices that are the same on every platform, which the standard distributions are not.
/// Compilers differ in the order of a call's arguments, so throw for at most one of them.
class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  /// Both ends included.
  int between(int low, int high) { return low + static_cast<int>(engine_() % (high - low + 1)); }

  double uniform(double low, double high) {
    return low + (high - low) * static_cast<double>(engine_() >> 11) * 0x1p-53;
  }

  bool chance(double probability) { return uniform(0, 1) < probability; }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[engine_() % choices.size()];
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace paceline::reference
