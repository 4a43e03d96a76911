#pragma once

#include <cstdint>

#include "base/float16.h"
#include "base/portable.h"

namespace paceline::cuda {

/// A few numbers that one thread keeps in registers, and moves with one instruction.
template <class Number, int kCount>
struct alignas(sizeof(Number) * kCount < 16 ? sizeof(Number) * kCount : 16) Pack {
  Number at[kCount];

  PACELINE_ELEMENTWISE Number& operator[](int index) { return at[index]; }
  PACELINE_ELEMENTWISE const Number& operator[](int index) const { return at[index]; }
  PACELINE_ELEMENTWISE Pack& operator+=(const Pack& other) {
    for (int i = 0; i < kCount; ++i) at[i] += other[i];
    return *this;
  }
};

/// A thread works on this many neighbouring channels of a pixel.
inline constexpr int kQuad = 4;
using Quad = Pack<float, kQuad>;

template <class Make>
PACELINE_ELEMENTWISE auto quad_of(const Make& make) {
  return Pack<decltype(make(0)), kQuad>{{make(0), make(1), make(2), make(3)}};
}

PACELINE_ELEMENTWISE float as_float(float value) {
  return value;
}
PACELINE_ELEMENTWISE float as_float(uint16_t bf16) {
  return from_bf16(bf16);
}

/// An array on the card: pixel after pixel of `channels` numbers, with no gaps. All the threads of
/// a launch take the same side of each branch here, which costs them little.
struct Values {
  void* data = nullptr;
  int channels = 1;
  bool bf16 = false;

  PACELINE_ELEMENTWISE explicit operator bool() const { return data != nullptr; }

  /// Calls `action` with a pointer of the right type. In a hot loop, a test of the format for each
  /// load would make it wait for the one before.
  template <class Action>
  PACELINE_ELEMENTWISE auto with_numbers(const Action& action) const {
    return bf16 ? action(static_cast<const uint16_t*>(data))
                : action(static_cast<const float*>(data));
  }

  PACELINE_ELEMENTWISE float at(int index) const {
    return with_numbers([&](const auto* numbers) { return as_float(numbers[index]); });
  }

  PACELINE_ELEMENTWISE void set(int index, float value) const {
    if (bf16) {
      static_cast<uint16_t*>(data)[index] = to_bf16(value);
    } else {
      static_cast<float*>(data)[index] = value;
    }
  }

  /// From `channel` on, which starts a quad. Those past the last are zero.
  PACELINE_ELEMENTWISE Quad load(int pixel, int channel) const {
    const int index = pixel * channels + channel;
    if (channels % kQuad != 0)
      return quad_of([&](int i) { return channel + i < channels ? at(index + i) : 0.0F; });
    if (!bf16) return static_cast<const Quad*>(data)[index >> 2];
    const auto halves = static_cast<const Pack<uint16_t, kQuad>*>(data)[index >> 2];
    return quad_of([&](int i) { return from_bf16(halves[i]); });
  }

  PACELINE_ELEMENTWISE void store(int pixel, int channel, const Quad& quad) const {
    const int index = pixel * channels + channel;
    if (channels % kQuad != 0) {
      for (int i = 0; i < kQuad; ++i) {
        if (channel + i < channels) set(index + i, quad[i]);
      }
    } else if (bf16) {
      static_cast<Pack<uint16_t, kQuad>*>(data)[index >> 2] =
          quad_of([&](int i) { return to_bf16(quad[i]); });
    } else {
      static_cast<Quad*>(data)[index >> 2] = quad;
    }
  }
};

/// Where an op puts its input's gradient. It has no array if none is needed.
struct Sink {
  Values values;
  /// Another consumer of that input has been there first.
  bool adds = false;

  PACELINE_ELEMENTWISE void put(int index, float value) const {
    values.set(index, adds ? values.at(index) + value : value);
  }

  PACELINE_ELEMENTWISE void put(int pixel, int channel, Quad quad) const {
    if (!values) return;
    if (adds) quad += values.load(pixel, channel);
    values.store(pixel, channel, quad);
  }
};

}  // namespace paceline::cuda
