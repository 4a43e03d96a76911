// Activations, sums and dropout over whole arrays.

namespace paceline::cpu::HWY_NAMESPACE {

HWY_FLATTEN inline void activate(Area area, Activation activation, Pixels x, Pixels addend,
                                 Pixels y) {
  for_strips(area, activation, [=](auto function, int channel, int begin, int end) HWY_ATTR {
    const LaneMask real = real_lanes(channel, area.channels);
    for (int pixel = begin; pixel < end; ++pixel) {
      Vector value = load(x[pixel] + channel);
      if (addend.base != nullptr) value += load(addend[pixel] + channel);
      store(function.apply(value, real), y[pixel] + channel);
    }
  });
}

HWY_FLATTEN inline void activate_backward(Area area, Activation activation, Pixels known,
                                          Pixels gradient, Sink sink, float* sums) {
  if (activation == Activation::kNone) known = gradient;
  for_strips(area, activation, [=](auto function, int channel, int begin, int end) HWY_ATTR {
    Vector sum = zero();
    for (int pixel = begin; pixel < end; ++pixel) {
      const Vector before =
          function.backward(load(known[pixel] + channel), load(gradient[pixel] + channel));
      store(before, sink, pixel, channel);
      sum += before;
    }
    if (sums != nullptr) add_to(sum, sums + channel);
  });
}

inline void dropout(Area area, DropoutMask mask, float scale, Pixels x, Sink sink) {
  // The mask is portable scalar code; the compiler vectorises a loop of fixed length over it.
  constexpr int kBlock = 16;
  HWY_ALIGN float factors[kBlock];
  for (int pixel = 0; pixel < area.pixels; ++pixel) {
    for (int channel = 0; channel < area.channels; channel += kLanes) {
      if (channel % kBlock == 0) {
        _Pragma("GCC unroll 1") for (uint32_t lane = 0; lane < kBlock; ++lane) {
          factors[lane] = mask.keeps((channel + lane) * area.pixels + pixel) ? scale : 0.0F;
        }
      }
      store(load(x[pixel] + channel) * load(factors + channel % kBlock), sink, pixel, channel);
    }
  }
}

}  // namespace paceline::cpu::HWY_NAMESPACE
