// The activation functions. `apply` keeps padding lanes at zero, given the mask of the real ones;
// `backward` takes what Kernels::activate_backward calls `known`.

namespace paceline::cpu::HWY_NAMESPACE {

/// From the highest power down.
HWY_INLINE Vector polynomial(Vector x, std::initializer_list<float> coefficients) {
  const float* next = coefficients.begin();
  Vector sum = splat(*next++);
  PACELINE_UNROLL for (; next != coefficients.end(); ++next) sum = hn::MulAdd(sum, x, splat(*next));
  return sum;
}

/// In this order, a NaN is passed on.
HWY_INLINE Vector clamped(Vector x, float bound) {
  return hn::Min(splat(bound), hn::Max(splat(-bound), x));
}

/// Within 3e-7 of e^x where |x| is at most 87, and the value at that bound beyond. Highway's Exp
/// spends as long again on the ends of the range.
HWY_INLINE Vector exponential(Vector x) {
  x = clamped(x, 87);
  // The sum has no bits left for a fraction, and its low ones are the exponent of 2^whole.
  constexpr float kRounder = 0x1.8p23F + 127;
  const Vector rounded = hn::MulAdd(x, splat(1.44269504F), splat(kRounder));
  const Vector whole = rounded - splat(kRounder);
  // The logarithm of 2 in two parts, of which the first multiplies exactly.
  const Vector rest =
      hn::MulAdd(whole, splat(2.12194440e-4F), hn::NegMulAdd(whole, splat(0.693359375F), x));
  const IntVector power = hn::ShiftLeft<23>(hn::BitCast(Ints(), rounded));
  return polynomial(rest, {1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1, 1}) *
         hn::BitCast(Floats(), power);
}

struct Identity {
  static HWY_INLINE Vector apply(Vector x, LaneMask /*real*/) { return x; }
  static HWY_INLINE Vector backward(Vector /*y*/, Vector gradient) { return gradient; }
};

struct Relu {
  // In this order, a NaN is passed on.
  static HWY_INLINE Vector apply(Vector x, LaneMask /*real*/) { return hn::Max(zero(), x); }
  static HWY_INLINE Vector backward(Vector y, Vector gradient) {
    return hn::IfThenElseZero(y > zero(), gradient);
  }
};

/// The maximum of this and x is a ReLU of x, or x itself.
HWY_INLINE Vector floor_of(bool relu) {
  return splat(relu ? 0 : -std::numeric_limits<float>::infinity());
}

struct Tanh {
  /// A rational minimax fit on [0, 9], with a relative error below 4e-7 in fp32. Highway's Tanh
  /// takes four times as long.
  static HWY_INLINE Vector apply(Vector x, LaneMask /*real*/) {
    x = clamped(x, 9);
    const Vector square = x * x;
    const Vector above =
        polynomial(square, {1.34198235e-8F, 2.0661264e-5F, 3.49899614e-3F, 0.133839801F, 1});
    const Vector below =
        polynomial(square, {7.80472988e-7F, 3.29103845e-4F, 2.58902069e-2F, 0.46717301F, 1});
    return clamped(x * above / below, 1);
  }
  static HWY_INLINE Vector backward(Vector y, Vector gradient) {
    return gradient * hn::NegMulAdd(y, y, splat(1));
  }
};

struct Sigmoid {
  static HWY_INLINE Vector apply(Vector x, LaneMask real) {
    const Vector odds = exponential(hn::Neg(x));
    return hn::IfThenElseZero(real, splat(1) / (splat(1) + odds));
  }
  static HWY_INLINE Vector backward(Vector y, Vector gradient) {
    return gradient * y * (splat(1) - y);
  }
};

struct Gelu {
  static HWY_INLINE Vector apply(Vector x, LaneMask /*real*/) { return x * below(x, density(x)); }
  static HWY_INLINE Vector backward(Vector x, Vector gradient) {
    const Vector at_x = density(x);
    return gradient * hn::MulAdd(x, at_x, below(x, at_x));
  }

 private:
  static HWY_INLINE Vector density(Vector x) {
    return splat(0.3989422804F) * exponential(splat(-0.5F) * x * x);
  }

  /// The normal distribution function, within 7.5e-8 (Abramowitz and Stegun, 26.2.17).
  static HWY_INLINE Vector below(Vector x, Vector density_at_x) {
    const Vector t = splat(1) / hn::MulAdd(splat(0.2316419F), hn::Abs(x), splat(1));
    const Vector series =
        polynomial(t, {1.330274429F, -1.821255978F, 1.781477937F, -0.356563782F, 0.319381530F});
    const Vector tail = density_at_x * series * t;
    return hn::IfThenElse(x > zero(), splat(1) - tail, tail);
  }
};

/// Calls `action` with an object of the activation's type.
template <class Action>
HWY_INLINE void with_activation(Activation activation, const Action& action) {
  switch (activation) {
    case Activation::kNone:
      return action(Identity());
    case Activation::kRelu:
      return action(Relu());
    case Activation::kTanh:
      return action(Tanh());
    case Activation::kSigmoid:
      return action(Sigmoid());
    case Activation::kGelu:
      return action(Gelu());
  }
}

/// for_strips, with the activation as the action's first argument.
template <class Action>
HWY_INLINE void for_strips(Area area, Activation activation, const Action& action) {
  with_activation(activation, [&](auto function) HWY_ATTR {
    for_strips(area, [&](int channel, int begin, int end)
                         HWY_ATTR { action(function, channel, begin, end); });
  });
}

}  // namespace paceline::cpu::HWY_NAMESPACE
