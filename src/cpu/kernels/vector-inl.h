// The vector types and the few helpers that all kernels share.

/// Arrays of vectors live in registers only where every loop over them is unrolled.
#ifndef PACELINE_UNROLL
#define PACELINE_UNROLL _Pragma("GCC unroll 32")
#endif

namespace paceline::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Ints = hn::Rebind<int32_t, Floats>;
using LaneBytes = hn::Rebind<uint8_t, Floats>;
using Vector = hn::Vec<Floats>;
using IntVector = hn::Vec<Ints>;
using LaneMask = hn::Mask<Floats>;

constexpr int kLanes = hn::MaxLanes(Floats());
constexpr int kRegisters = PACELINE_VECTOR_REGISTERS;

HWY_INLINE Vector zero() {
  return hn::Zero(Floats());
}

HWY_INLINE Vector splat(float value) {
  return hn::Set(Floats(), value);
}

HWY_INLINE Vector load(const float* from) {
  return hn::LoadU(Floats(), from);
}

HWY_INLINE void store(Vector value, float* to) {
  hn::StoreU(value, Floats(), to);
}

HWY_INLINE void add_to(Vector value, float* to) {
  store(load(to) + value, to);
}

HWY_INLINE void store(Vector value, const Sink& sink, int pixel, int channel) {
  float* to = sink.pixels[pixel] + channel;
  store(sink.accumulate ? load(to) + value : value, to);
}

HWY_INLINE IntVector load_bytes(const uint8_t* from) {
  return hn::PromoteTo(Ints(), hn::LoadU(LaneBytes(), from));
}

/// The lanes that hold channels, of the vector that starts at `channel`.
HWY_INLINE auto real_lanes(int channel, int channels) {
  return hn::FirstN(Floats(), std::min(channels - channel, kLanes));
}

HWY_INLINE uint64_t bits_of(LaneMask mask) {
  uint64_t bits = 0;
  hn::StoreMaskBits(Floats(), mask, reinterpret_cast<uint8_t*>(&bits));
  return bits;
}

/// Hides how a pointer was worked out, so that it gets a register of its own. Otherwise compilers
/// repeat the arithmetic in each of an inner loop's operands.
template <class T>
HWY_INLINE T* pinned(T* pointer) {
  asm("" : "+r"(pointer));
  return pointer;
}

constexpr int whole_vectors(int count) {
  return (count + kLanes - 1) / kLanes * kLanes;
}

/// Calls `action` with `value`, which is 1 to kMax, as a compile-time constant.
template <int kMax, class Action>
HWY_INLINE void with_constant(int value, const Action& action) {
  if constexpr (kMax > 1) {
    if (value < kMax) return with_constant<kMax - 1>(value, action);
  }
  action(std::integral_constant<int, kMax>());
}

/// Cuts `total` into the fewest pieces of at most `most`, as equal as can be, and calls
/// `action(begin, size)` for each.
template <class Action>
HWY_INLINE void for_even_pieces(int total, int most, const Action& action) {
  int begin = 0;
  for (int left = (total + most - 1) / most; left > 0; --left) {
    const int size = (total - begin + left - 1) / left;
    action(begin, size);
    begin += size;
  }
}

/// Calls `action(channel, first pixel, end pixel)` over the area. A short strip of pixels lets
/// values per channel stay in registers, while memory is still read nearly in order.
template <class Action>
HWY_INLINE void for_strips(Area area, const Action& action) {
  constexpr int kStrip = 16;
  for (int begin = 0; begin < area.pixels; begin += kStrip) {
    const int end = std::min(begin + kStrip, area.pixels);
    for (int channel = 0; channel < area.channels; channel += kLanes) action(channel, begin, end);
  }
}

}  // namespace paceline::cpu::HWY_NAMESPACE
