#pragma once

#include <cstdint>

#include "base/portable.h"

namespace paceline {

/// Keeps the streams of one seed apart. The values are part of what a seed means: only append.
enum class RandomUse : uint64_t { kInitialise, kShuffle, kSplit, kDropout, kAugment };

/// Counter-based random numbers: each is a pure function of a key and an index. They are therefore
/// the same for any number of threads or workers, and there is no state to save.
class RandomKey {
 public:
  PACELINE_ELEMENTWISE RandomKey(uint64_t seed, RandomUse use)
      : value_(mix(mix(seed + kGolden) + static_cast<uint64_t>(use))) {}

  /// An independent key for one epoch, layer or sample.
  PACELINE_ELEMENTWISE RandomKey operator/(uint64_t part) const { return RandomKey(bits(part)); }

  /// SplitMix64's output number `index`.
  PACELINE_ELEMENTWISE uint64_t bits(uint64_t index) const {
    return mix(value_ + (index + 1) * kGolden);
  }

  /// In 32-bit arithmetic, which vectorises on every processor.
  PACELINE_ELEMENTWISE uint32_t bits32(uint32_t index) const {
    uint32_t x = index + static_cast<uint32_t>(value_);
    x = (x ^ (x >> 16)) * 0x7FEB352DU;
    x += static_cast<uint32_t>(value_ >> 32);
    x = (x ^ (x >> 15)) * 0x846CA68BU;
    x = (x ^ (x >> 16)) * 0x9E3779B1U;
    return x ^ (x >> 15);
  }

  /// Uniform in [0, 1).
  PACELINE_ELEMENTWISE double uniform(uint64_t index) const {
    return static_cast<double>(bits(index) >> 11) * 0x1p-53;
  }

  /// Uniform in [0, bound). The bias is below 2^-32.
  PACELINE_ELEMENTWISE uint32_t below(uint64_t index, uint32_t bound) const {
    return static_cast<uint32_t>(bits(index) % bound);
  }

 private:
  static constexpr uint64_t kGolden = 0x9E3779B97F4A7C15;

  PACELINE_ELEMENTWISE explicit RandomKey(uint64_t value) : value_(value) {}

  PACELINE_ELEMENTWISE static uint64_t mix(uint64_t x) {
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9;
    x = (x ^ (x >> 27)) * 0x94D049BB133111EB;
    return x ^ (x >> 31);
  }

  uint64_t value_;
};

/// Which elements one dropout layer keeps of one sample.
class DropoutMask {
 public:
  /// `layer` counts the model's dropout layers from 0, depth first, a residual's `layers` before
  /// its `shortcut`. `position` is the sample's place in the epoch.
  PACELINE_ELEMENTWISE DropoutMask(uint64_t seed, uint64_t epoch, uint64_t position, uint64_t layer,
                                   double rate)
      : key_(RandomKey(seed, RandomUse::kDropout) / epoch / position / layer),
        threshold_(static_cast<uint32_t>(rate * 0x1p31)) {}

  /// The factor on those that are kept.
  static float scale(double rate) { return rate < 1 ? static_cast<float>(1 / (1 - rate)) : 0; }

  /// `element` is the index in channel, row, column order, so a flatten does not change it.
  PACELINE_ELEMENTWISE bool keeps(uint32_t element) const {
    return (key_.bits32(element) >> 1) >= threshold_;
  }

 private:
  RandomKey key_;
  uint32_t threshold_;
};

}  // namespace paceline
