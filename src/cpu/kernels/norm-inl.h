// Batch norm.

namespace paceline::cpu::HWY_NAMESPACE {

/// One vector of an Affine's channels.
class AffineLanes {
 public:
  HWY_INLINE AffineLanes(const Affine& affine, int channel, int channels)
      : mean_(load(affine.mean + channel)),
        scale_(load(affine.scale + channel)),
        shift_(load(affine.shift + channel)),
        real_(real_lanes(channel, channels)) {}

  HWY_INLINE Vector centred(const float* x) const { return load(x) - mean_; }
  HWY_INLINE Vector scale() const { return scale_; }

  template <class Function>
  HWY_INLINE Vector output(Function function, Vector centred) const {
    return function.apply(hn::MulAdd(centred, scale_, shift_), real_);
  }

  /// Working the output out again is cheaper than reading it from memory.
  template <class Function>
  HWY_INLINE Vector before_activation(Function function, Vector centred,
                                      const float* gradient) const {
    const Vector known =
        std::is_same_v<Function, Gelu> ? output(Identity(), centred) : output(function, centred);
    return function.backward(known, load(gradient));
  }

 private:
  Vector mean_;
  Vector scale_;
  Vector shift_;
  LaneMask real_;
};

// Measuring from a real value keeps the squares accurate where the mean dwarfs the spread.
HWY_FLATTEN inline void moments(Area area, Pixels x, float* sums, float* squares) {
  for_strips(area, [=](int channel, int begin, int end) HWY_ATTR {
    const Vector origin = load(x[0] + channel);
    Vector sum = zero();
    Vector square = zero();
    for (int pixel = begin; pixel < end; ++pixel) {
      const Vector distance = load(x[pixel] + channel) - origin;
      sum += distance;
      square = hn::MulAdd(distance, distance, square);
    }
    add_to(sum, sums + channel);
    add_to(square, squares + channel);
  });
}

HWY_FLATTEN inline void normalise(Area area, Affine affine, Pixels x, Pixels y) {
  for_strips(area, affine.activation, [=](auto function, int channel, int begin, int end) HWY_ATTR {
    const AffineLanes lanes(affine, channel, area.channels);
    for (int pixel = begin; pixel < end; ++pixel) {
      store(lanes.output(function, lanes.centred(x[pixel] + channel)), y[pixel] + channel);
    }
  });
}

HWY_FLATTEN inline void gradient_moments(Area area, Affine affine, Pixels x, Pixels gradient,
                                         float* sums, float* products) {
  for_strips(area, affine.activation, [=](auto function, int channel, int begin, int end) HWY_ATTR {
    const AffineLanes lanes(affine, channel, area.channels);
    Vector sum = zero();
    Vector product_sum = zero();
    for (int pixel = begin; pixel < end; ++pixel) {
      const Vector centred = lanes.centred(x[pixel] + channel);
      const Vector before = lanes.before_activation(function, centred, gradient[pixel] + channel);
      store(before, gradient[pixel] + channel);
      sum += before;
      product_sum = hn::MulAdd(before, centred, product_sum);
    }
    add_to(sum, sums + channel);
    add_to(product_sum, products + channel);
  });
}

HWY_FLATTEN inline void normalise_backward(Area area, Affine affine, const float* offset,
                                           const float* slope, Pixels x, Pixels gradient,
                                           Sink sink) {
  for_strips(area, [=](int channel, int begin, int end) HWY_ATTR {
    const AffineLanes lanes(affine, channel, area.channels);
    const Vector offsets = load(offset + channel);
    const Vector slopes = load(slope + channel);
    for (int pixel = begin; pixel < end; ++pixel) {
      const Vector centred = lanes.centred(x[pixel] + channel);
      const Vector before = gradient.base != nullptr ? load(gradient[pixel] + channel) : zero();
      store(hn::NegMulAdd(centred, slopes, before - offsets) * lanes.scale(), sink, pixel, channel);
    }
  });
}

}  // namespace paceline::cpu::HWY_NAMESPACE
